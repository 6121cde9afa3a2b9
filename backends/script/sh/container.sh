# Trying a job's containers in turn. Before `try_image`, a script defines `its_mounts` and
# `its_args`, and sets `forwarded` (variable names), `wants_gpus`, `own_shm` and `host_network`.
name=jobterm-$JOBTERM_ID-$JOBTERM__TOKEN-$JOBTERM_ATTEMPT
scratch=${TMPDIR:-/tmp}/$name

record() { printf '%s\n' "$@" >>"$JOBTERM__HERE/status"; }
has() { command -v "$1" >/dev/null; }

# Plain sh has no arrays, so `line` is a list of references to variables that hold the words.
add() {
  for word do
    words=$((words + 1))
    eval "word$words=\$word"
    line="$line \"\$word$words\""
  done
}

csv() {
  case $1 in
    *[,\"]*) printf '"%s"' "$(printf %s "$1" | sed 's/"/""/g')" ;;
    *) printf %s "$1" ;;
  esac
}

# mount_at SOURCE TARGET [ro]. Engines refuse a target that is named twice.
mount_at() {
  case $targets in *"|$2|"*) return ;; esac
  targets="$targets|$2|"
  # Apptainer makes no mount point inside another mount, and its /tmp is one.
  case $engine:$2 in apptainer:/tmp/* | singularity:/tmp/*)
    point=$scratch${2#/tmp}
    mkdir -p "${point%/*}"
    if [ -d "$1" ]; then mkdir -p "$point"; else touch "$point"; fi ;;
  esac
  add --mount "type=bind,$(csv "src=$1"),$(csv "dst=$2")${3:+,$3}"
}
mount_own() { [ "$1" = / ] || [ ! -e "$1" ] || mount_at "$1" "$1" "$2"; }

# A link that leads out of the mounted folders would dangle.
mount_linked() {
  [ -L "$1" ] || return 0
  mount_own "$(readlink -f "$1")" "$2"
}

# Docker's and Podman's containers belong to a daemon or a monitor, which knows Slurm's limits no
# more than it knows CUDA_VISIBLE_DEVICES. Inside, the chosen GPUs are numbered from 0.
devices() {
  [ -z "$wants_gpus" ] || echo "${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-$CUDA_VISIBLE_DEVICES}}"
}

oci_line() {
  add "$engine" run --rm --init --name "$name" --entrypoint /bin/sh --workdir "$PWD"
  add --env HOME=/tmp --env "USER=$(id -un)"
  [ -n "$own_shm" ] || add --ipc host
  [ -z "$host_network" ] || add --network host
  [ -n "$(devices)" ] || add --env NVIDIA_VISIBLE_DEVICES=void
  for each in $forwarded; do add --env "$each"; done
}

docker_line() {
  about=$(docker info --format '{{.SecurityOptions}}') || return 1
  oci_line
  # A rootless engine's root is the user already.
  case $about in *rootless*) ;; *)
    add --user "$(id -u):$(id -g)"
    for each in $(id -G); do add --group-add "$each"; done ;;
  esac
  [ -z "$(devices)" ] || add --gpus "\"device=$(devices)\""
}

podman_line() {
  oci_line
  add --security-opt label=disable
  [ "$(id -u)" = 0 ] || add --userns keep-id
  for each in $(devices | tr , ' '); do add --device "nvidia.com/gpu=$each"; done
}

apptainer_line() {
  [ -d "$scratch" ] && [ -O "$scratch" ] || mkdir -m 700 "$scratch" || return 1
  add "$engine" --quiet exec $1 --cleanenv --no-eval --no-mount tmp,cwd --pwd "$PWD"
  add --home "$scratch:/tmp"
  [ -z "$wants_gpus" ] || add --nv
  prefix=APPTAINERENV_
  [ "$engine" = apptainer ] || prefix=SINGULARITYENV_
  for each in $forwarded CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER; do
    eval "[ -z \"\${$each+set}\" ] || export $prefix$each=\"\$$each\""
  done
}

# try_engine IMAGE [FLAG]: an image is usable if it runs a command with the job's own options.
try_engine() {
  line= words=0 targets=
  case $engine in
    docker | podman) "${engine}_line" && its_mounts && its_args && add "${1#docker://}" ;;
    *)
      case $1 in /* | *://* | docker-daemon:* | *-archive:*) ;; *) set -- "docker://$1" "$2" ;; esac
      apptainer_line "$2" && its_mounts && its_args && add "$1" /bin/sh ;;
  esac && eval "$line -c :"
}

engines_for() {
  case $1 in
    docker://*) ;;
    /* | *://* | docker-daemon:* | *-archive:*) echo apptainer singularity; return ;;
  esac
  # Apptainer stays within the job's limits there, and Docker does not.
  if [ -n "$SLURM_JOB_ID$_CONDOR_SCRATCH_DIR" ]; then echo apptainer singularity podman docker
  else echo docker podman apptainer singularity; fi
}

# try_image IMAGE: on success, `line` is the command that starts sh in it.
try_image() {
  tried=
  for engine in $(engines_for "$1"); do
    [ "${JOBTERM_CONTAINER_ENGINE:-$engine}" = $engine ] && has $engine || continue
    case $engine in
      docker) case $(docker --version 2>/dev/null) in podman*) continue ;; esac ;;
      singularity) case $tried in *apptainer*) continue ;; esac ;;
    esac
    tried="$tried $engine"
    echo "jobterm: trying $1 with $engine"
    if [ "$engine$(id -u)" = apptainer0 ]; then
      # A root that lacks some capabilities, as in another container, needs a user namespace.
      try_engine "$1" 2>/dev/null || try_engine "$1" --userns
    else try_engine "$1"; fi && return 0
    rm -rf "$scratch"
  done
  [ -n "$tried" ] || echo "jobterm: nothing here can run $1: it needs one of $(engines_for "$1")"
  return 1
}

# Outside the job's session and without its token, so that what kills the job spares it.
post_guard() {
  record "container=$1 ($engine)" guarded=1
  (
    unset JOBTERM__TOKEN
    $(command -v setsid) sh -c "$guard" jobterm-guard $$ "$engine" "$name" "$scratch" \
      "$JOBTERM__HERE/status" >/dev/null 2>&1 &
  )
}

# Exported variables whose names match any of the patterns.
exported() {
  awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }' |
    while read -r each; do
      for pattern do case $each in $pattern) echo "$each"; break ;; esac; done
    done
}
