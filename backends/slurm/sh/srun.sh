# shellcheck shell=sh
# Starting a job's ranks with srun: see `Launcher` in script/options.py. Inputs: Slurm's variables.
exec_ranks() { # COUNT COMMAND...
  unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE
  _count=$1; shift
  # An srun inside a rank would wait for ever for the CPUs that the ranks hold.
  mkdir -p "${jobterm_here:?}/bin"
  printf '#!/bin/sh\nexec "%s" --immediate=10 "$@"\n' "$(command -v srun)" >"$jobterm_here/bin/srun"
  chmod 700 "$jobterm_here/bin/srun"
  set -- env PATH="$jobterm_here/bin:$PATH" "$@"
  exec srun --nodes="$_count" --ntasks="$_count" --ntasks-per-node=1 --export=ALL --input=none \
    ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} --cpu-bind=none \
    --kill-on-bad-exit=1 --wait=0 "$@"
}

# srun would answer TERM by killing its tasks, with no time to save.
stop_tasks() { # PID GRACE
  scancel --signal=TERM "$SLURM_JOB_ID" || return
  for _ in $(seq "$2"); do kill -0 "$1" || return; sleep 1; done
}

# When a rank's script dies, Slurm ends the rest, and srun names the one that went first.
first_dead_rank() { sed -n 's/^srun: error: .*: tasks* \([0-9]*\).*/\1/p' "$1" | sed 1q; }

node_address() {
  scontrol --oneliner show node "$SLURMD_NODENAME" 2>/dev/null |
    sed -n 's/.* NodeAddr=\([^ ]*\).*/\1/p' | grep . || echo "$SLURMD_NODENAME"
}
