# shellcheck shell=sh disable=SC2154
# Finding out a site's rules. Only `try_node` queues a job. Inputs: common.sh and the engine's session.sh.
listed() { ask sacctmgr --noheader --parsable2 show "$@" 2>/dev/null; }

offered() {
  section partitions; ask sinfo --noheader --format=%R || unless_private
  section associations
  granted=$(listed associations user="$(id -un)" format=account,qos,defaultqos,maxsubmitjobs)
  [ -z "$granted" ] || echo "$granted"
}

takes() { # OPTION..., beside $account, $folder and $partition
  refusal=$(ask sbatch --test-only --nodes=1 --time=1 --wrap=true ${account:+"--account=$account"} \
    --chdir="${folder:-$root}" ${partition:+"--partition=$partition"} "$@" 2>&1)
}

# Leaves in $account, $folder and $partition the least that a job must name.
find_plain_job() { # ACCOUNT that is configured
  for partition in '' "$(ask sinfo --noheader --format='%a %R' | sed -n 's/^up //p' | sed 1q)"; do
    for folder in '' ${SCRATCH:+"$SCRATCH"} ${WORK:+"$WORK"}; do
      for account in '' "${1:-${usual:-${granted%%|*}}}"; do
        takes && return
      done
    done
  done
  return 1
}

# Only a node knows what it can write. This takes one CPU for a moment, if one is free soon.
try_node() {
  top=$root
  until [ -d "$top" ]; do top=$(dirname "$top"); done
  set --
  for each in "${SCRATCH-}" "${WORK-}" "/scratch/$(id -un)"; do
    [ ! -d "$each" ] || set -- "$@" "$each"
  done
  section node
  # shellcheck disable=SC2016
  ask srun --quiet --immediate=20 --job-name=jobterm-doctor --nodes=1 --ntasks=1 --time=1 \
    ${account:+"--account=$account"} --chdir="$top" ${partition:+"--partition=$partition"} \
    /bin/sh -c '[ -w "$0" ] && echo writable || echo unwritable
      for each do [ ! -w "$each" ] || echo "$each"; done' "$top" "$@" 2>/dev/null
}

try_requests() { # ROOT ACCOUNT TRIAL?
  root=$1 usual=$(listed user "$(id -un)" format=defaultaccount)
  section usual; echo "$usual"
  section qos; listed qos format=name,maxsubmitjobsperuser
  section cluster; settings | sed -n 's/^ClusterName=//p'
  find_plain_job "$2" || { section refusal; echo "$refusal"; return 0; }
  section plain; printf '%s\n' "$account" "$folder" "$partition"
  [ -z "${3-}" ] || [ -n "$folder" ] || try_node
  section taken
  for option in mem=100M export=ALL array=0-1; do
    ! takes "--$option" || echo "${option%=*}"
  done
  # A partition for GPU jobs alone refuses a job without one, so any that has GPUs is tried.
  partition=$(ask sinfo --noheader --format='%a %G %R' | sed -n 's/^up .*gpu.* //p' | sort -u | paste -sd, -)
  [ -n "$partition" ] || return 0
  echo gpu-partition
  for option in gres=gpu:1 gpus-per-node=1 gpus=1; do
    ! takes "--$option" || { echo "${option%=*}"; break; }
  done
}
