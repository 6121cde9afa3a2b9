# Shared by the gate and by the scripts that jobterm sends to the submit machine.

own_schedd() {
  condor_config_val SCHEDD_HOST 2>/dev/null && return
  name=$(condor_config_val SCHEDD_NAME 2>/dev/null) || name=
  case $name in
    *@*) echo "$name" ;;
    *) echo "${name:+$name@}$(condor_config_val FULL_HOSTNAME 2>/dev/null)" ;;
  esac
}

# Login nodes can default to different schedds. Naming the default one would need the collector.
ask() { # tool arguments...
  tool=$1; shift
  [ -z "$schedd" ] || [ "$schedd" = "$default_schedd" ] || set -- -name "$schedd" "$@"
  "$tool" "$@" </dev/null
}

# One writer at a time in a batch's folder. Some cluster filesystems have no flock.
lock() {
  exec 9>>lock
  flock -w 40 -E 75 9 2>/dev/null
  case $? in 0) return 0 ;; 75) return 1 ;; esac
  tries=0
  until mkdir lock.d 2>/dev/null; do
    [ $((tries += 1)) -le 40 ] || return 1
    find lock.d -prune -mmin +15 -exec rmdir {} \; 2>/dev/null
    sleep 1
  done
  made_lock=1
}

unlock() {
  exec 9>&-
  [ -z "$made_lock" ] || rmdir lock.d
  made_lock=
}

# Runs in a subshell that leaves the lock when it ends.
enter() { # folder
  trap unlock EXIT
  mkdir -p "$1" && cd "$1" || exit 1
  lock || { echo "another jobterm command is still at work in $1" >&2; exit 1; }
  [ -s schedd ] || echo "$default_schedd" >schedd
  read -r schedd <schedd
}

# Renaming means that no running job reads half a file.
install_from() { # folder
  (cd "$1" && ls | xargs sh -c 'to=$1; shift; [ $# = 0 ] || mv -f "$@" "$to"' sh "$OLDPWD")
}

# The newest gate takes over, and an older one leaves when it sees that.
start_gate() {
  generation=$(date +%s)-$$
  ask condor_submit -terse "generation=$generation" gate.sub >/dev/null || return 1
  echo "$generation" >gate.owner
}
