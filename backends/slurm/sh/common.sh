# A site's or a user's settings must not reshape an answer or narrow a command.
for name in $(env | sed -nE 's/^((SQUEUE|SACCT|SCANCEL|SCONTROL|SINFO)_[A-Za-z0-9_]*)=.*/\1/p'); do
  unset "$name"
done
command -v squeue >/dev/null || { echo "Slurm's commands are not on the PATH" >&2; exit 127; }
me=$(id -u)
patience=
! command -v timeout >/dev/null || patience="timeout 50"
ask() { SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 $patience "$@" </dev/null; }
# For a user with no account, 24.11 answers half of all changes of partition with a stale error.
update() {
  for _ in $(seq 20); do
    reply=$(scontrol update "$@" 2>&1) && return
    case $reply in *"temporarily unavailable"*) sleep 0.1 ;; *) break ;; esac
  done
  echo "$reply" >&2
  return 1
}
# After sinfo has failed. It is refused outright where the nodes or the partitions are private.
unless_private() { ask scontrol show config 2>/dev/null | grep -qE '^PrivateData.*(nodes|partitions)' || exit 1; }
settings() {
  config=$(ask scontrol show config) || { echo "its controller does not answer" >&2; exit 1; }
  printf '%s\n' "$config" |
    sed -nE 's/^(ClusterName|MaxArraySize|MinJobAge|SchedulerParameters|AccountingStorageType) *= /\1=/p'
}
