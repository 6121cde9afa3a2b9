#!/bin/sh
# What HTCondor runs: it picks the attempt's number, runs the job's script, and exits with
# $AGAIN if the job should go back to the queue. Call it as `sh start.sh TOKEN`.
if [ -z "$BASH_VERSION" ] && command -v bash >/dev/null; then exec bash "$0" "$@"; fi
AGAIN=85
token=$1
. "./$token.vars" || exit 1
export HOME="$home" USER="${USER:-$(id -un 2>/dev/null)}"
export PATH="${PATH:-/usr/local/bin:/usr/bin:/bin}"
script=$PWD/$token.sh
stop_file=$PWD/$token.stop
[ -z "$transfer" ] || { . ./transfer.sh && unpack; } || exit 1

says() { grep -Eqs "$2" "$run/attempt-$1/status"; }
succeeded() { says "$1" '^exit=0$' && ! sed '/^exit=/q' "$run/attempt-$1/status" | grep -Eq '^(stop|signal|problem)='; }
timed_out() { says "$1" '^stop=timeout$'; }
failed() { says "$1" '^exit=' && ! says "$1" '^(stop|signal)='; }
so_far() { # test
  total=0 n=$first
  while [ $n -le $attempt ]; do if "$1" $n; then total=$((total + 1)); fi; n=$((n + 1)); done
  echo $total
}

starts=$(sed -n 's/^NumJobStarts = \([0-9]*\)$/\1/p' "${_CONDOR_JOB_AD:-/dev/null}")
attempt=$((first + ${starts:-0}))
while [ -d "$run/attempt-$attempt" ]; do attempt=$((attempt + 1)); done
# A schedd that crashed before it recorded the end starts a finished job again.
if [ $attempt -gt $first ] && succeeded $((attempt - 1)); then
  [ -z "$transfer" ] || repack
  exit 0
fi

stop() {
  interrupted=1 stopped=1 signal=TERM
  if [ -s "$stop_file" ]; then
    read -r signal <"$stop_file"
    echo stop=cancel >>"$run/attempt-$attempt/status"
  fi
  kill -s "$signal" $child
} 2>/dev/null
child= stopped=
trap stop TERM
(trap - INT QUIT; exec sh "$script" $attempt) &
child=$!
[ -z "$stopped" ] || stop
while :; do
  interrupted=
  wait $child; code=$?
  [ -n "$interrupted" ] && kill -0 $child 2>/dev/null || break
done

[ $code != $AGAIN ] || code=1
if [ $code != 0 ] && [ -z "$stopped" ]; then
  if timed_out $attempt; then
    [ "$(so_far timed_out)" -gt $auto_resume ] || code=$AGAIN
  elif failed $attempt; then
    [ "$(so_far failed)" -gt $retries ] || code=$AGAIN
  fi
fi
[ -z "$transfer" ] || repack
exit $code
