# What a host has, in sections that each start with 0x1E.

# A sick driver can hang nvidia-smi beyond any signal, so it is never waited for.
smi() {
  answer=$(mktemp) || return
  { nvidia-smi "$@" --format=csv,noheader,nounits; echo "exit $?"; } </dev/null >"$answer" 2>&1 &
  waited=0
  until grep -q '^exit [0-9]*$' "$answer" || [ $waited -ge 300 ]; do
    waited=$((waited + 1))
    sleep 0.05
  done
  cat "$answer"
  rm -f "$answer"
  [ $waited -lt 300 ]
}

# A worker that sets its own title writes over its environment, so its parents are asked too.
token_of() {
  tr '\0' '\n' <"/proc/$1/environ" | sed -n 's/^JOBTERM__TOKEN=//p' | grep . && return
  parent=$(sed -n 's/^PPid:[^0-9]*//p' "/proc/$1/status")
  [ "${parent:-0}" -le 1 ] || token_of "$parent"
}

describe_process() {
  case $1 in "" | *[!0-9]*) return ;; esac
  printf '%s\t%s\t%s\t%s\n' "$1" "$(stat -c %U "/proc/$1")" \
    "$(token_of "$1")" \
    "$(head -c 300 "/proc/$1/cmdline" | tr '\000-\037' ' ')"
} 2>/dev/null

probe() { # FIELDS ROOT
  unset OMP_NUM_THREADS OMP_THREAD_LIMIT # nproc would give these in place of the CPUs
  echo "$(nproc) $(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
  unwritable "$2"
  command -v nvidia-smi >/dev/null || return 0
  printf '\036'
  users=
  # Without room for nvidia-smi's answer, or for a claim, no GPU can be given out.
  { unwritable "${TMPDIR:-/tmp}"; [ ! -w "$claims" ] || unwritable "$claims"; } | grep . ||
    { smi "--query-gpu=$1" && users=$(smi --query-compute-apps=gpu_uuid,pid,used_memory); }
  printf '\036%s\n\036' "$users"
  for pid in $(echo "$users" | cut -d, -f2 | tr -cd '0-9\n'); do describe_process "$pid"; done
  printf '\036'
  live_claims
}
