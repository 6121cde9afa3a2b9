# shellcheck shell=sh disable=SC2154
# only_crashed_since FIRST: whether each earlier attempt from that number on ended by itself.
# Reads jobterm_run and JOBTERM_ATTEMPT.
only_crashed_since() {
  while [ "$1" -lt "$JOBTERM_ATTEMPT" ]; do
    grep -qs ^exit= "$jobterm_run/attempt-$1/status" || return 1
    ! grep -Eqs '^(stop|signal)=' "$jobterm_run/attempt-$1/status" || return 1
    set -- $(($1 + 1))
  done
}
