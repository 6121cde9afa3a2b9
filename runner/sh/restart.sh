# shellcheck shell=sh
# Keeps the runner going, in the background.
#
# Inputs: $1 is the runner's lock file, and stdin is that file, opened. The other arguments are the
# runner's command, which begins with its Python and expects the lock as descriptor 9.
exec 9<&0 </dev/null
lock=$1
shift

is_installed() { "$1" -P -c 'import jobterm.runner.main' 2>/dev/null; }

# Waits up to a day, without the lock: another installation may take over meanwhile.
await_installation() {
  exec 9<&-
  tries=0
  until is_installed "$1"; do
    tries=$((tries + 1))
    [ $tries -lt 43200 ] && [ -e "$lock" ] || exit
    sleep 2
  done
  [ -e "$lock" ] || exit
  exec 9<>"$lock"
}

(
  # A TERM that is meant for jobs often hits this too. HUP, which a logout adds, still ends it.
  trap : TERM
  crashes=0
  while :; do
    "$@"
    case $? in
      0 | 129) exit ;;       # it has left, or got HUP
      75 | 137) continue ;;  # it asks for a restart, or got KILL
      143) sleep 1 && continue ;;
    esac
    if is_installed "$1"; then
      crashes=$((crashes + 1))
      [ $crashes -lt 5 ] || exit
      sleep $crashes
    else
      await_installation "$1"
    fi
  done
) &
