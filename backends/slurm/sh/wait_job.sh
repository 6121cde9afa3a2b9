# shellcheck shell=sh
# A wait job: it ends once its condition holds, or nothing waits for it any more.
# Inputs: the function `holds`, and Slurm's variables. With the argument `once`, it only tests.
if [ "${1-}" = once ]; then holds; exit; fi

for name in $(env | sed -nE 's/^(SQUEUE_[A-Za-z0-9_]*)=.*/\1/p'); do unset "$name"; done
wanted() {
  waiting=$(squeue --noheader --all --user="$(id -u)" --states=PENDING --format=%E) || return 0
  printf '%s\n' "$waiting" | grep -Eq ":$SLURM_JOB_ID([^0-9]|\$)"
}
# Given a whole node or a GPU, it only looks, and comes back after 2, 4, ... up to 16 minutes.
if [ "${SLURM_CPUS_ON_NODE:-1}" -gt 8 ] || [ -n "${SLURM_JOB_GPUS-}" ]; then
  looks=$((${SLURM_RESTART_COUNT:-0} + 1))
  if holds || { [ "$looks" -gt 1 ] && ! wanted; }; then exit 0; fi
  trap '' TERM
  if scontrol requeue "$SLURM_JOB_ID"; then
    scontrol update JobId="$SLURM_JOB_ID" StartTime="now+$((looks < 8 ? looks * 120 : 960))"
    exit 1
  fi
  trap - TERM
fi
rounds=0
until holds; do
  rounds=$((rounds + 1))
  if [ $rounds -le 30 ]; then sleep 2; continue; fi
  [ $((rounds % 12)) != 0 ] || wanted || exit 0
  # After 25 of its 30 minutes it queues again, so that a wait has no limit.
  [ $rounds -lt 174 ] || scontrol requeue "$SLURM_JOB_ID"
  sleep 10
done
