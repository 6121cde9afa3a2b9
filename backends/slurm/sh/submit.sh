# shellcheck shell=sh disable=SC2034,SC2154 # variables are shared with the engine's submit.sh
# Slurm's side of submitting. Inputs: common.sh, and the engine's ledger.sh and submit.sh.
# A call's script sets $waits, its dependencies, and $throttle, the `%N` of its array.

# Inside a job, its own settings would pass for requests.
if [ -n "${SLURM_JOB_ID-}" ]; then
  for name in $(env | sed -nE 's/^(SLURMD?_[A-Za-z0-9_]*)=.*/\1/p'); do
    case $name in SLURM_CONF* | SLURM_JWT | SLURM_CLUSTERS) ;; *) unset "$name" ;; esac
  done
fi
unset SBATCH_ARRAY_INX SBATCH_WAIT SBATCH_CLUSTERS
sbatch=$(command -v sbatch)

submit_part() {
  trap - HUP PIPE
  set -- "$sbatch" --parsable ${divisible:+"--array=0-$((count - 1))$throttle"} \
    ${waits:+"--dependency=${waits#,}" --kill-on-invalid-dep=yes} "$@"
  { [ -n "$environment" ] && command -v bash >/dev/null; } || with_environment "$@"
  # shellcheck disable=SC2016
  exec bash -O extglob -c '. "$0" 2>/dev/null; . "$1"; shift; exec "$@"' \
    "$received/functions" "$environment" "$@"
}

# A user's script inherits a login's exported functions, such as `module`. Dash has dropped them.
login_functions() {
  [ "${SHELL##*/}" = bash ] && [ ! -e "$received/functions" ] || return 0
  # shellcheck disable=SC2016
  patiently 60 bash -lc 'export -f >"$0"' "$received/functions"
}
describe_folder() {
  id -un
  # Most sites queue a job that is over a limit, and leave it waiting for ever.
  [ -n "${begun-}" ] || return 0
  ask squeue --noheader --all --user="$me" --states=PENDING --format='job|%F|%P|%q|%l|%D' | uniq | grep . || return 0
  ask sinfo --noheader --all --summarize --format='partition|%R|%l|%D'
  ask sacctmgr --noheader --parsable2 show qos format=name,maxwall 2>/dev/null | sed 's/^/QOS|/'
}

# $cap is the site's setting. Without one, a refusal shows how many jobs may be queued.
queued() { ask squeue --noheader --all --array --user="$me" --format=%i | wc -l; }
room_left() {
  if [ -n "$cap" ]; then echo $((cap - $(queued)))
  elif [ -n "$divisible" ] && read -r seen_cap 2>/dev/null <"$folder/cap"; then
    left=$((seen_cap - $(queued)))
    # The limit may have been raised, so one job is always tried.
    [ "$left" -gt 0 ] || { left=1; rm -f "$folder/cap"; }
    echo "$left"
  fi
}
cancel_part() { scancel "$1"; }

said() { grep -Eq "$1" "$part.said"; }
read_answer() { # CODE
  if [ "$1" = 0 ]; then
    printf '%s\n' "$answer" | sed -nE 's/^(Submitted batch job )?([0-9]+)(;.*)?$/\2/p' | tail -n 1
  elif [ "$1" -gt 128 ] && [ "$1" != 255 ]; then : # killed; 255 is its own, for a bad option
  elif said 'timed out|Unable to contact|Zero Bytes|Transport endpoint|onnection|ommunication'; then :
  # A script's own array cannot be split, and might never fit.
  elif said '(Max|Grp)SubmitJob' && { [ -n "$divisible" ] || [ "$size" = 1 ]; }; then
    [ "$count" != 1 ] || queued >"$folder/cap"
    echo full
  elif said 'temporarily un|MaxJobCount limit|in standby mode'; then echo later
  # A job that it needs was forgotten a moment ago; the next offer will know how it ended.
  elif [ -n "$needs" ] && [ ! -e "$part.own" ] && said 'dependency problem'; then echo later
  else echo refused
  fi
}

first_marked() { printf '%s\n' "$listed" | sed -n "s/^\([0-9][0-9]*\).*jobterm:${1##*/}.*/\1/p" | head -n 1; }
find_part() { # PART OVERDUE
  listed=$(ask squeue --noheader --all --states=all --user="$me" --Format='JobArrayID: ,Comment:') || return
  # A user's own script cannot vouch for itself, and by now the queue may have forgotten it.
  if [ -z "$(first_marked "$1")" ] && [ -n "$2" ] && [ -e "$1.script" ]; then
    config=$(ask scontrol show config) || return
    memory=$(printf '%s\n' "$config" | sed -nE 's/^MinJobAge *= *([0-9]+).*/\1/p')
    if [ "${memory:-0}" -gt 0 ] && [ "$age" -ge "$memory" ]; then
      listed=$(ask sacct --noheader --allocations --parsable2 --user="$me" \
        --starttime="now-$((age + 60))" --format=JobID,SubmitLine 2>&1) ||
        case $listed in *"onnection"* | "") return 1 ;; *) echo unknown; return ;; esac
    fi
  fi
  first_marked "$1"
}

# Adds ids to the next call's dependencies. `none` is a part that was not queued, `met` a wait job
# that was not needed, `refused-NAME` one that Slurm would not take, `later` one that a limit keeps back.
after() { # KIND ID...
  kind=$1; shift
  for id do
    case $kind$id in
      *later) later=1 ;;
      afteroknone) verdict=dropped ;;
      afterokrefused-*) verdict=refused
        { echo "the job that checks its wait_for"; cat "$folder/parts/${id#refused-}.said"; } >"$part.said" ;;
      *none | *met | *refused-*) ;;
      afterok*) needs="$needs $id" waits=$waits,$kind:$id ;;
      *) waits=$waits,$kind:$id ;;
    esac
  done
}

# Prints how many CPUs the wait job would get, or nothing if Slurm would refuse it.
cpus_granted() { # OPTION...
  tested=$("$sbatch" --test-only "$@" "$part.sh" 2>&1) || return 0
  printf '%s\n' "$tested" | sed -nE 's/.* using ([0-9]+) processors.*/\1/p' | grep . || echo 1
}

# Submits the job that checks a `wait_for`, unless that holds already. Its first COUNT options name
# a place, and are left out if Slurm would refuse it there, or give it a whole node.
offer_wait_job() { # COUNT OPTION...
  if [ -z "$waits" ] && sh "$part.sh" once; then id=met; return; fi
  count=$1; shift
  if [ "$count" != 0 ] && [ -z "$later" ]; then
    # In a partition of whole nodes, it would get far more than one core.
    there=$(cpus_granted "$@")
    if [ -z "$there" ]; then shift "$count"
    elif [ "$there" -gt 8 ]; then
      elsewhere=$(shift "$count"; cpus_granted "$@")
      [ "${elsewhere:-$there}" -ge "$there" ] || shift "$count"
    fi
  fi
  offer "$@" "$part.sh"
  [ "$id" != none ] || id=refused-${part##*/}
}

# Makes a waiting job wait for $id as well. An update replaces the whole list.
put_behind() { # ID
  case $id in none | later) return ;; esac
  had=$(ask squeue --noheader --all --states=PENDING --jobs="$1" --Format=Dependency: | sort -u |
    sed -E 's/\([a-z]*\)|_\*//g' | tr '\n' ,)
  case $had in "" | *\?*) return ;; esac
  had=$(printf %s "afterany:$id,$had" | tr -s ,)
  scontrol update JobId="$1" Dependency="${had%,}"
}
