# shellcheck shell=sh
# Waiting on the host for a job's end, which costs less than polling it as often.

# ended TOKEN FOLDER...: prints the tokens of the attempts that have noted their exit.
ended() {
  while [ $# -gt 0 ]; do
    while read -r line; do case $line in exit=*) echo "$1"; break ;; esac; done <"$2/status"
    shift 2
  done 2>/dev/null
}

# await_end SECONDS TOKEN FOLDER...: as `ended`, once there is one or the time is up.
await_end() {
  looks=$(($1 * 5))
  shift
  while found=$(ended "$@"); [ -z "$found" ] && [ $looks -gt 0 ]; do
    looks=$((looks - 1))
    sleep 0.2
  done
  echo "$found"
}
