# What HTCondor runs, as `sh jobterm-start.sh TOKEN`. It picks the attempt's number, runs the job's
# script, and exits with $AGAIN if the job should go back to the queue.
export PATH="${PATH:-/usr/local/bin:/usr/bin:/bin}"
if [ $# = 1 ]; then
  # A signal that HTCondor's daemons were started deaf to stays ignored, and no shell can trap it.
  hearing="env --default-signal=INT,QUIT,HUP"
  $hearing true 2>/dev/null || hearing=
  exec $hearing "$(command -v bash || echo sh)" "$0" "$1" again
fi
AGAIN=85
token=$1
script=$PWD/$token.sh
stop_file=$PWD/$token.stop
settings_only=1; . "$script" || exit 1; unset settings_only
export HOME="${home:-$PWD}" USER="${USER:-$(id -un 2>/dev/null)}"
[ -z "$transfer" ] || { . ./jobterm-transfer.sh && unpack; } || exit 1

says() { grep -Eqs "$2" "$run/attempt-$1/status"; }
ours() { says "$1" "^token=$token\$"; }
undisturbed() { ! sed '/^exit=/q' "$run/attempt-$1/status" | grep -Eq "^(stop|signal$2)="; }
succeeded() { ours "$1" && says "$1" '^exit=0$' && undisturbed "$1" '|problem'; }
timed_out() { ours "$1" && says "$1" '^stop=timeout$'; }
failed() { ours "$1" && says "$1" '^exit=' && undisturbed "$1"; }
so_far() { # test
  total=0 n=$first
  while [ $n -le $attempt ]; do if "$1" $n; then total=$((total + 1)); fi; n=$((n + 1)); done
  echo $total
}

starts=$(sed -n 's/^NumJobStarts = \([0-9]*\)$/\1/p' "${_CONDOR_JOB_AD:-/dev/null}")
attempt=$((first + ${starts:-0}))
while [ -d "$run/attempt-$attempt" ]; do attempt=$((attempt + 1)); done
# A schedd that crashed before it recorded the end starts a finished job again.
[ -n "$transfer" ] || [ $attempt = $first ] || [ "$(so_far succeeded)" = 0 ] || exit 0

# HTCondor signals this process alone, and kills all the others as soon as it ends.
stop() {
  interrupted=1 stopped=1 signal=TERM
  if [ -s "$stop_file" ]; then
    read -r signal <"$stop_file"
    echo stop=cancel >>"$run/attempt-$attempt/status"
    # `cancel --now` may follow, and HTCondor does not signal twice.
    (until grep -qx KILL "$stop_file"; do sleep 1; done; kill -s KILL $(job_processes $token)) &
  fi
  [ "$signal" != TERM ] || kill -s TERM $child
  kill -s "$signal" $(job_processes $token)
} 2>/dev/null
[ -z "$transfer" ] || clear_log
child= stopped=
trap stop TERM
trap : INT QUIT # or bash leaves them ignored in what it starts with &
(trap - INT QUIT; exec sh "$script" $attempt) &
child=$!
[ -z "$stopped" ] || stop
[ -z "$transfer" ] || stream_log
while :; do
  interrupted=
  wait $child; code=$?
  [ -n "$interrupted" ] && kill -0 $child 2>/dev/null || break
done
while [ -n "$stopped" ] && [ -n "$(job_processes $token)" ]; do sleep 1; done

[ $code != $AGAIN ] || code=1
if [ $code != 0 ] && [ -z "$stopped" ]; then
  if timed_out $attempt; then
    [ "$(so_far timed_out)" -gt $auto_resume ] || code=$AGAIN
  elif failed $attempt; then
    [ "$(so_far failed)" -gt $retries ] || code=$AGAIN
  fi
fi
[ -z "$transfer" ] || repack || { echo "jobterm: cannot gather its results" >&2; code=1; }
exit $code
