# Trying a job's containers in turn. Before `try_image`, a script defines `its_mounts` and
# `its_args`, and sets `_forwarded` (variable names), `_wants_gpus`, `_own_shm` and `_host_network`.
# The job's variables are already set here, so these names all begin with `_`.
_name=jobterm-$JOBTERM_ID-$JOBTERM__TOKEN-$JOBTERM_ATTEMPT
_scratch=${TMPDIR:-/tmp}/$_name

record() { printf '%s\n' "$@" >>"$JOBTERM__HERE/status"; }
has() { command -v "$1" >/dev/null; }

# Plain sh has no arrays, so `_line` is a list of references to variables that hold the words.
add() {
  for _word do
    _words=$((_words + 1))
    eval "_word$_words=\$_word"
    _line="$_line \"\$_word$_words\""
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
  case $_targets in *"|$2|"*) return ;; esac
  _targets="$_targets|$2|"
  # Apptainer makes no mount point inside another mount, and its /tmp is one.
  case $_engine:$2 in apptainer:/tmp/* | singularity:/tmp/*)
    _point=$_scratch${2#/tmp}
    mkdir -p "${_point%/*}"
    if [ -d "$1" ]; then mkdir -p "$_point"; else touch "$_point"; fi ;;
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
  [ -z "$_wants_gpus" ] || echo "${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-$CUDA_VISIBLE_DEVICES}}"
}

oci_line() {
  add "$_engine" run --rm ${_init:+--init} --name "$_name" --entrypoint /bin/sh --workdir "$PWD"
  add --env HOME=/tmp --env "USER=$(id -un)"
  [ -n "$_own_shm" ] || add --ipc host
  [ -z "$_host_network" ] || add --network host
  [ -n "$(devices)" ] || add --env NVIDIA_VISIBLE_DEVICES=void
  for _each in $_forwarded; do add --env "$_each"; done
}

docker_line() {
  _about=$(docker info --format '{{.SecurityOptions}}') || return 1
  _init=1
  oci_line
  # A rootless engine's root is the user already.
  case $_about in *rootless*) ;; *)
    add --user "$(id -u):$(id -g)"
    for _each in $(id -G); do add --group-add "$_each"; done ;;
  esac
  [ -z "$(devices)" ] || add --gpus "\"device=$(devices)\""
}

podman_line() {
  _init=1
  [ "$1" != --no-init ] || _init=
  oci_line
  add --security-opt label=disable
  if [ "$(id -u)" != 0 ]; then
    add --userns keep-id
    # Only crun can keep the groups that may own the data.
    case $(podman info --format '{{.Host.OCIRuntime.Name}}') in crun) add --group-add keep-groups ;; esac
  fi
  for _each in $(devices | tr , ' '); do add --device "nvidia.com/gpu=$_each"; done
}

# Docker takes a short name for one of Docker Hub, and Podman may refuse to guess.
podman_name() {
  case $1 in *[.:]*/* | localhost/*) ;; *) podman image exists "$1" || set -- "docker.io/$1" ;; esac
  printf %s "$1"
}

apptainer_line() {
  [ -d "$_scratch" ] && [ -O "$_scratch" ] || mkdir -m 700 "$_scratch" || return 1
  add "$_engine" --quiet exec $1 --cleanenv --no-eval --no-mount tmp,cwd --pwd "$PWD"
  add --home "$_scratch:/tmp"
  [ -z "$_wants_gpus" ] || add --nv
  _prefix=APPTAINERENV_
  [ "$_engine" = apptainer ] || _prefix=SINGULARITYENV_
  for _each in $_forwarded CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER; do
    eval "[ -z \"\${$_each+set}\" ] || export $_prefix$_each=\"\$$_each\""
  done
}

# try_engine IMAGE [FLAG]: an image is usable if it runs a command with the job's own options.
try_engine() {
  _line= _words=0 _targets=
  case $_engine in
    docker) docker_line && its_mounts && its_args && add "${1#docker://}" ;;
    podman) podman_line "$2" && its_mounts && its_args && add "$(podman_name "${1#docker://}")" ;;
    *)
      case $1 in /* | *://* | docker-daemon:* | *-archive:*) ;; *) set -- "docker://$1" "$2" ;; esac
      apptainer_line "$2" && its_mounts && its_args && add "$1" /bin/sh ;;
  esac && eval "$_line -c :"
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

# try_image IMAGE: on success, `_line` is the command that starts sh in it.
try_image() {
  _tried=
  for _engine in $(engines_for "$1"); do
    [ "${JOBTERM_CONTAINER_ENGINE:-$_engine}" = $_engine ] && has $_engine || continue
    case $_engine in
      docker) case $(docker --version 2>/dev/null) in podman*) continue ;; esac ;;
      singularity) case $_tried in *apptainer*) continue ;; esac ;;
    esac
    _tried="$_tried $_engine"
    echo "jobterm: trying $1 with $_engine"
    if [ "$_engine$(id -u)" = apptainer0 ]; then
      # A root that lacks some capabilities, as in another container, needs a user namespace.
      try_engine "$1" 2>/dev/null || try_engine "$1" --userns
    elif [ "$_engine" = podman ]; then
      # Its --init is a program of its own, which may not be installed.
      try_engine "$1" 2>/dev/null || try_engine "$1" --no-init
    else try_engine "$1"; fi && return 0
    rm -rf "$_scratch"
  done
  [ -n "$_tried" ] || echo "jobterm: nothing here can run $1: it needs one of $(engines_for "$1")"
  return 1
}

exec_in_new_session() {
  if has setsid; then exec setsid "$@"; fi
  if has perl; then exec perl -MPOSIX -e 'setsid; exec @ARGV' "$@"; fi # macOS has no setsid
  exec "$@"
}

# Outside the job's session and without its token, so that what kills the job spares it.
post_guard() {
  record "container=$1 ($_engine)" guarded=1
  (
    unset JOBTERM__TOKEN
    exec_in_new_session sh -c "$_guard" jobterm-guard $$ "$_engine" "$_name" "$_scratch" \
      "$JOBTERM__HERE/status" >/dev/null 2>&1 &
  )
}

# Exported variables whose names match any of the patterns.
exported() {
  awk 'BEGIN { for (name in ENVIRON) if (name ~ /^[A-Za-z_][A-Za-z0-9_]*$/) print name }' |
    while read -r _each; do
      for _pattern do case $_each in $_pattern) echo "$_each"; break ;; esac; done
    done
}
