# shellcheck shell=sh disable=SC2154
# Finding out a pool's rules. Inputs: client.sh and the engine's session.sh.
for name in MAX_JOBS_PER_OWNER START_SCHEDULER_UNIVERSE SCHEDD_HOST; do
  section $name; condor_config_val $name 2>/dev/null </dev/null || :
done

# Queues a held job and removes it. A schedd that can reach the folder has logged that there.
try_folder() ( # ROOT
  until [ -d "$1" ]; do set -- "$(dirname "$1")"; done
  trial=$(mktemp -d "$1/.doctor-XXXXXX") && cd "$trial" || exit 0
  trap 'rm -rf "$trial"' EXIT
  printf '%s\n' executable=/bin/true transfer_executable=false hold=true log=log \
    'My.JobtermGate="doctor"' queue >sub
  section trial
  id=$(ask condor_submit -terse sub 2>said) || { ! grep -qi spool said || echo unreachable; exit 0; }
  ask condor_rm "${id%%.*}" >/dev/null 2>&1
  [ -s log ] || sleep 3
  [ -s log ] && echo reached || echo unreachable
)
