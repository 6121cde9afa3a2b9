# Makes way for this attempt's log at $jobterm_log, and overwrites nothing. A file in $1 tells who
# wrote there last: this job's own earlier log moves to LOG.N, and another's to LOG.jobID-N.
set_aside() { # file place
  [ -f "$1" ] || return 0
  while [ -e "$2" ]; do set -- "$1" "$2~"; done
  mv "$1" "$2"
}

take_log() { # folder id
  jobterm_writer=$1/$(printf %s "$jobterm_log" | cksum)
  { read -r jobterm_id jobterm_n <"$jobterm_writer"; } 2>/dev/null || jobterm_id=$2
  if [ "$jobterm_id" = "$2" ]; then
    set_aside "$jobterm_log" "$jobterm_log.$((JOBTERM_ATTEMPT - 1))"
  else
    set_aside "$jobterm_log" "$jobterm_log.job$jobterm_id-$jobterm_n"
    while jobterm_n=$((jobterm_n - 1)) && [ $jobterm_n -gt 0 ]; do
      set_aside "$jobterm_log.$jobterm_n" "$jobterm_log.job$jobterm_id-$jobterm_n"
    done
  fi
  (umask 077; mkdir -p "$1" && echo "$2 $JOBTERM_ATTEMPT" >"$jobterm_writer") 2>/dev/null
}
