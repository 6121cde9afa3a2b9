# Slurm's TERM goes to every process, or on sites that track them by cgroup, only to the first.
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
    kill -s TERM $(job_processes $jobterm_token $$ $_child | without_steps)
  done
}

# The tasks of an srun hear from Slurm itself, and srun would answer TERM by killing them.
without_steps() {
  while read -r pid; do
    read -r name </proc/$pid/comm && [ "$name" != srun ] || continue
    grep -z ^SLURM_STEP_ID= /proc/$pid/environ | grep -qvzx "SLURM_STEP_ID=$SLURM_STEP_ID" || echo $pid
  done
}
