# One writer at a time in a batch's folder. Some cluster filesystems have no flock.
lock() {
  exec 9>>lock
  flock -w 60 -E 75 9 2>/dev/null
  case $? in 0) return 0 ;; 75) return 1 ;; esac
  tries=0
  until mkdir lock.d 2>/dev/null; do
    [ $((tries += 1)) -le 60 ] || return 1
    find lock.d -prune -mmin +20 -exec rmdir {} \; 2>/dev/null
    sleep 1
  done
  made_lock=1
}

unlock() {
  exec 9>&-
  [ -z "${made_lock-}" ] || rmdir lock.d
  made_lock=
}
