# shellcheck shell=sh disable=SC2317 # traps call its function
# The first process of a container whose command is shell code. An engine signals it alone, and the
# container ends with it. Inputs: `listeners`, `become`, `job_processes`, and the command as its arguments.
pass_on() { # SIGNAL
  _waiting=1
  # shellcheck disable=SC2046
  kill -s "$1" $(listeners "$1") 2>/dev/null
  [ "$1" != TERM ] || kill "$_child" 2>/dev/null
}

# Waits for the programs that outlive a shell which was stopped, so that they can save.
await_the_rest() {
  for _each in $(job_processes "${JOBTERM__TOKEN-}" 0 0); do
    case $_each in 1 | "$$" | "$PPID") continue ;; esac
    while grep -qs '^State:[^Z]*$' "/proc/$_each/status"; do sleep 0.1; done
  done
}

(trap - INT QUIT; become "$@") &
_child=$!
for _signal in HUP INT QUIT TERM USR1 USR2 ALRM; do
  # shellcheck disable=SC2064
  trap "pass_on $_signal" "$_signal"
done
_waiting=1
while [ -n "$_waiting" ]; do
  _waiting=''
  wait "$_child"
  _code=$?
done
[ "$_code" != 143 ] || await_the_rest
exit "$_code"
