# shellcheck shell=sh disable=SC2154
# Getting into a running job, on its node. Input: $_token, which marks the job's processes. The
# job's variables are laid over these, so they all begin with `_`.

newest_first() { grep -lszxF "JOBTERM__TOKEN=$_token" /proc/[0-9]*/environ | cut -d/ -f3 | sort -rn; }

# The newest process has all that `setup` did. With the token, the visitor would keep the job alive.
take_environment() {
  for _ in 1 2 3 4 5 6 7 8; do # it may end while it is read
    _pid=$(newest_first | sed 1q)
    _folder=$(readlink "/proc/$_pid/cwd") || continue
    _exports=$(grep -zE '^[A-Za-z_][A-Za-z0-9_]*=' "/proc/$_pid/environ" |
      grep -zvE '^(JOBTERM__TOKEN|TERM|COLORTERM|SSH_[A-Z_]*|SHELLOPTS|BASHOPTS|SHLVL|E?UID|_)=' |
      sed -z "s/'/'\\\\''/g; s/^/export '/; s/\$/';/" | tr -d '\0')
    [ -n "$_exports" ] || continue
    eval "$_exports"
    # From another mount namespace, the link may name no folder.
    cd "$_folder" || cd "$PWD" || break
    return 0
  done
  return 1
} 2>/dev/null

# in_namespace COMMAND...: where Apptainer has put the job's processes.
in_namespace() {
  for _pid in $(newest_first); do
    [ "$(readlink "/proc/$_pid/ns/mnt")" != "$(readlink /proc/self/ns/mnt)" ] || continue
    for _user in '' --user; do
      nsenter --target "$_pid" --mount $_user --preserve-credentials /bin/sh -c : 2>/dev/null || continue
      set -- "$(command -v nsenter)" --target "$_pid" --mount $_user --preserve-credentials "$@"
      take_environment # out here, as an image may lack the tools for that
      "$@"
      return
    done
  done
  echo "jobterm: this site's Apptainer lets nobody into a container, so this is beside it" >&2
  "$@"
}

# in_engine ENGINE NAME COMMAND...
in_engine() {
  _engine=$1; shift
  if [ -t 0 ]; then set -- --tty --env TERM "$@"; fi
  "$_engine" exec --interactive "$@"
}

# holding COMMAND...: a job of `hold.sh` lasts as long as this does, and ends as the command did.
holding() {
  _door=$(take_environment; echo "${JOBTERM_RUN_DIR:-$_run}")/door
  [ -p "$_door" ] || { echo "jobterm: the job no longer waits for this shell" >&2; return 1; }
  exec 9<>"$_door"
  rm -f "$_door"
  trap : INT QUIT
  "$@" 9>&-
  _code=$?
  echo $_code >&9
  return $_code
}
