# GPUs that some jobterm has reserved on this host, whoever its user is. A claim is an empty folder
# named GPU@TOKEN@TIME@OWNER@JOB@USER. It holds while a script with that token runs, and for its
# first two minutes. A dead one is passed over, so nobody has to remove another user's.
claims=${JOBTERM_CLAIMS:-/tmp/.jobterm-claims}

live_claims() {
  now=$(date +%s)
  for each in "$claims"/*@*@*@*@*@*; do
    [ -d "$each" ] || continue
    rest=${each##*/}; rest=${rest#*@}; holder=${rest%%@*}; rest=${rest#*@}; since=${rest%%@*}
    case $since in "" | 0* | *[!0-9]*) continue ;; esac
    if [ $((now - since)) -lt 120 ] || grep -qszxF -e "$holder" /proc/[0-9]*/cmdline
    then echo "${each##*/}"
    else rmdir "$each" 2>/dev/null; fi
  done
}

release() { rmdir "$claims"/*@"$1"@* 2>/dev/null || :; }

# claim TOKEN OWNER JOB GPU...: claims first and looks second, so of two rivals at most one wins.
claim() {
  token=$1 owner=$2 name=$1@$(date +%s)@$2@$3@$(id -un | tr @/ __)
  shift 3
  [ -d "$claims" ] || mkdir -m 1777 "$claims" 2>/dev/null
  for gpu do
    said=$(mkdir -p "$claims/$gpu@$name" 2>&1) || { release "$token"; echo "$token $said"; return; }
  done
  for gpu do
    if live_claims | grep "^$gpu@" | grep -qv "@$owner@"; then
      release "$token"; echo "$token taken"; return
    fi
  done
}
