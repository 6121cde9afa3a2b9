# shellcheck shell=sh disable=SC2034 # it sets variables for the scripts that follow it
# HTCondor's commands, and entering a batch's folder. Inputs: common.sh and the engine's session.sh.
command -v condor_q >/dev/null || { echo "HTCondor's commands are not on the PATH" >&2; exit 127; }
me=$(id -un) schedd='' patience=''
! command -v timeout >/dev/null || patience="timeout 60"
own_schedd() {
  condor_config_val SCHEDD_HOST && return
  name=$(condor_config_val SCHEDD_NAME) || name=
  case $name in
    *@*) echo "$name" ;;
    *) echo "${name:+$name@}$(condor_config_val FULL_HOSTNAME)" ;;
  esac
}
default_schedd=$(own_schedd 2>/dev/null </dev/null)

# Login nodes can default to different schedds. Naming the default one would need the collector.
ask() { # tool arguments...
  tool=$1; shift
  # A name that begins with a digit would be read as a job's id.
  case $me in [0-9]*) [ "${1-}" != "$me" ] || { shift; set -- -constraint "Owner == \"$me\"" "$@"; } ;; esac
  [ -z "$schedd" ] || [ "$schedd" = "$default_schedd" ] || set -- -name "$schedd" "$@"
  $patience "$tool" "$@" </dev/null
}

queue() { # condor_q's arguments...
  { said=$(ask condor_q "$@" 2>&1 >&8) && return; } 8>&1
  # shellcheck disable=SC2086 # to join its lines
  echo "Failed to reach its schedd: it is stopped or too busy." $said >&2
  return 1
}

# Call it in a subshell, which leaves the lock when it ends.
enter() { # folder
  trap unlock EXIT
  (umask 077; mkdir -p "$1") && cd "$1" || exit 1
  lock || { echo "another jobterm command is still at work in $1" >&2; exit 1; }
  [ -s schedd ] || echo "$default_schedd" >schedd
  schedd=$(cat schedd)
  entered=$1 batch=${1##*/} new=${received:-/dev/null}${1#"${received_for-}"}
}

install() { install_files "$entered" || exit 1; }

# The newest gate takes over, and an older one leaves when it sees that.
start_gate() {
  generation=$(date +%s)-$$
  printf '%s\n' "$PATH" >gate.path
  ask condor_submit -terse "generation=$generation" -append "universe=${gate_universe:?}" gate.sub 2>&1 || return 1
  echo "$generation" >gate.owner
  ask condor_rm -constraint "JobtermGate =?= \"$batch\" && JobStatus == 5" >/dev/null 2>&1
  return 0
}
