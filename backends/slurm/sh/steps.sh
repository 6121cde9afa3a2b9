# shellcheck shell=sh
# Input: process ids on stdin. Prints those that the run script's relay may send TERM to.
# The tasks of an srun hear from Slurm itself, and srun would answer TERM by killing them.
relayed_to() {
  while read -r pid; do
    { read -r name <"/proc/$pid/comm" && [ "$name" != srun ]; } || continue
    grep -z ^SLURM_STEP_ID= "/proc/$pid/environ" | grep -qvzx "SLURM_STEP_ID=$SLURM_STEP_ID" || echo "$pid"
  done
}
