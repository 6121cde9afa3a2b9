# A scheduler's TERM may go to every process, or, where cgroups track them, only to the first.
# This helper dies of the former. If it outlives the script's TERM, of which URG tells it, then the
# command has heard nothing, and it passes the signal on.
relay_term() {
  told=
  trap told=1 URG
  while kill -0 $$; do
    sleep 5 & wait $!
    [ -n "$told" ] || continue
    sleep 0.5 || sleep 1
    told=
    kill -s TERM $(job_processes $jobterm_token $$ $_child | relayed_to)
  done
}
