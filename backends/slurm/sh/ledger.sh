# What became of each sbatch call. `PART.sent` is written before the call. `PART.fate` is a link
# that only the first to try can make: to the job's id, or to `void`, after which it cannot run.

first_marked() { printf '%s\n' "$1" | sed -n "s/^\([0-9][0-9]*\).*$mark.*/\1/p" | head -n 1; }

mend() { # Decides the fate of a part whose call left no answer, if that can be known yet.
  read -r sent host pid _ <"$1.sent" || sent=0
  now=$(date +%s) mark="jobterm:${1##*/}"
  # $quiet is the seconds since sbatch could last have been at work; negative while it may be.
  if [ -s "$1.unclear" ]; then
    read -r answered <"$1.unclear"
    quiet=$((now - answered - 15))
  elif [ "$host" = "$(uname -n)" ]; then
    quiet=$((now - sent - 15))
    [ $quiet -gt 600 ] || ! kill -0 "$pid" 2>/dev/null || quiet=-1
  else
    quiet=$((now - sent - 300))
  fi
  listed=$(ask squeue --noheader --all --states=all --user="$me" --Format='JobArrayID: ,Comment:') || return
  fate=$(first_marked "$listed")
  if [ -z "$fate" ] && [ $quiet -ge 0 ]; then
    fate=void
    # A user's own script cannot vouch for itself, and by now the queue may have forgotten it.
    memory=$(printf '%s\n' "$config" | sed -nE 's/^MinJobAge *= *([0-9]+).*/\1/p')
    if [ -e "$1.script" ] && [ "${memory:-0}" -gt 0 ] && [ $((now - sent)) -ge "$memory" ]; then
      if listed=$(ask sacct --noheader --allocations --parsable2 --user="$me" \
        --starttime="now-$((now - sent + 60))" --format=JobID,SubmitLine 2>&1); then
        fate=$(first_marked "$listed")
        fate=${fate:-void}
      else
        case $listed in *"onnection"* | "") return ;; esac
        fate=unknown
      fi
    fi
  fi
  [ -z "$fate" ] || ln -s "$fate" "$1.fate" 2>/dev/null
}

# The turn is taken before the parts are read, and a submitter writes its part before it checks
# the turn. So a submitter that is still running is either seen here, or stops.
take_turn() {
  (umask 077; mkdir -p "$1/parts" "$1/jobs" "$1/started" "$1/out") && echo "$turn" >"$1/turn" || exit 1
  for sent_file in "$1"/parts/*.sent; do
    [ ! -e "$sent_file" ] || [ -L "${sent_file%.sent}.fate" ] || mend "${sent_file%.sent}"
  done
}

report() {
  for sent_file in "$1"/parts/*.sent; do
    [ -e "$sent_file" ] || continue
    part=${sent_file%.sent}
    fate=$(readlink "$part.fate")
    printf '\036%s\037%s\037' "${part##*/}" "$fate"
    cat "$sent_file"; printf '\037'; cat "$part"; printf '\037'
    case $fate in [0-9]*) ;; *) cat "$part.said" 2>/dev/null ;; esac
  done
  return 0
}
