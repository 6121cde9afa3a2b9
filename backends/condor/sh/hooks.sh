# shellcheck shell=sh disable=SC2034,SC2154,SC2317
# HTCondor's hooks for scheduler/sh/starter.sh, which it runs as `sh starter TOKEN`, in the batch's
# folder or in a scratch folder. Inputs: the starter's variables, and the settings $home and $transfer.
AGAIN=85 # the exit code that sends a job back to the queue
requeued=''

identify() {
  folder=$PWD token=$1 script=$PWD/jobs/$1.sh
  [ -f "$script" ] || script=$PWD/$1.sh # a transfer keeps no folders
}

prepare() {
  export HOME="${home:-$PWD}" USER="${USER:-$(id -un 2>/dev/null)}"
  starts=$(sed -n 's/^NumJobStarts = \([0-9]*\)$/\1/p' "${_CONDOR_JOB_AD:-/dev/null}")
  forgetful=$transfer # the results of a success may not have come home
  # shellcheck disable=SC1091
  [ -z "$transfer" ] || { . ./jobterm-transfer.sh && unpack; } || exit 1
}

before_run() { [ -z "$transfer" ] || clear_log; }
after_start() { [ -z "$transfer" ] || stream_log; }
may_requeue() { [ "$kind" = resume ] || { noted 'exit=.*' && ! noted '(stop|signal)=.*'; }; }
requeue() { requeued=1; }

before_exit() {
  [ "$code" != $AGAIN ] || code=1
  [ -z "$requeued" ] || code=$AGAIN
  [ -z "$transfer" ] || repack || { echo "jobterm: cannot gather its results" >&2; code=1; }
}
