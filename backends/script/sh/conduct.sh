# How the ranks of a scheduled job keep in step, through files in the attempt's folder. Each file that
# is read from another node is there from the start, since NFS remembers that a file was missing.
#   master  rank 0's address and port     go      all ranks are ready
#   failed  ranks that failed, in order   orders  signals for every rank, or `stop`

ranks_that_noted() { grep -ls "^$1" "$jobterm_here"/rank-*[0-9]/statu[s] | wc -l; }

# conduct RANKS, in the batch script.
conduct() {
  while kill -0 $$ && ! read -r _ <"$jobterm_here/failed"; do
    if [ -s "$jobterm_here/go" ]; then sleep 1; continue; fi
    [ $(ranks_that_noted ready=) != "$1" ] || echo go >"$jobterm_here/go"
    sleep 0.2 || sleep 1
  done
  echo stop >>"$jobterm_here/orders"
}

# judge_ranks RANKS: makes the first failure the job's own, once `exec_ranks` is over.
judge_ranks() {
  [ $(ranks_that_noted warned=) = 0 ] || _warned=1
  used=$(sed -n 's/^container=//p' "$jobterm_here"/rank-*[0-9]/statu[s] 2>/dev/null | sort -u | paste -sd, -)
  [ -z "$used" ] || note "container=$used"
  [ $code != 0 ] || [ $(ranks_that_noted verdict=0) != "$1" ] || return 0
  [ $code != 0 ] || code=1
  read -r culprit <"$jobterm_here/failed"
  if [ -z "$culprit" ] || grep -qs ^signal= "$jobterm_here/rank-$culprit/status"; then
    named=$(first_dead_rank "$jobterm_here/log")
    culprit=${named:-$culprit}
  fi
  its=$jobterm_here/rank-$culprit/status
  if [ -n "$_stopped" ]; then :
  elif grep -qsx stop=timeout "$its"; then note stop=timeout
  elif [ -f "$its" ]; then note problem=rank "$(sed 's/^/rank./' "$its")"
  else note "problem=its ranks could not be started: $(sed -n '/rror/{p;q;}' "$jobterm_here/log")"
  fi
  its=$(sed -n 's/^exit=//p' "$its" 2>/dev/null)
  [ -z "$its" ] || code=$its
  _failed_rank=1
}
