# shellcheck shell=sh
# On Linux `>/dev/stderr` opens the log anew and empties it, so the command writes to a pipe, and a
# helper copies that to the script's output. It needs bash 4; without that, the command has the log.
# The helper has its own process group, outlives the script if a daemon does, and survives a full disk.
# It starts `cat` only at the first byte, which keeps that off the way from one job to the next.

# Leaves the command's output on descriptor 9. Descriptor 8 ends when the helper does.
start_copier() {
  _copier=
  exec 9>&1
  case $BASH_VERSION in "" | [0-3].*) return ;; esac
  [ -d /proc/self/fd ] && command -v cat >/dev/null || return 0
  eval 'set -m
  coproc _pipes {
    trap "" {1..16} {23..31}
    exec 8>&1 >&9
    LC_ALL=C IFS= read -r -d "" -n 1 _first || exit
    if [ -n "$_first" ]; then printf %s "$_first"; else printf "\0"; fi
    while cat; [ $? = 1 ]; do :; done
  }
  set +m
  exec 8<&"${_pipes[0]}" 9>&"${_pipes[1]}" || return
  _copier=$_pipes_PID
  eval "exec ${_pipes[0]}<&- ${_pipes[1]}>&-"'
}

# await_copier SECONDS: until all output is in the log. What the command left running can outlast it.
# shellcheck disable=SC3045
await_copier() { [ -z "$_copier" ] || read -r -t "$1" _ <&8; }
