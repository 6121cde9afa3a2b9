# shellcheck shell=sh
# The start of every script that the engine runs on a submit machine.
# Input: $mark, a random word that no scheduler's output can hold.
: "${mark:?}"

# Begins a named part of the answer.
section() { printf '\n%s %s\n' "$mark" "$*"; }

# Runs a scheduler's command with no input, and with a time limit where the machine has `timeout`.
patiently() { # SECONDS COMMAND...
  if command -v timeout >/dev/null; then timeout "$@"; else shift; "$@"; fi </dev/null
}

# Unpacks the files on stdin into a folder of their own, below the one that they are for.
# From here on, the work outlives a cut connection.
receive() { # FOLDER
  received_for=$1
  (umask 077; mkdir -p "$1") && received=$(mktemp -d "$1/.new-XXXXXX") || exit 1
  trap 'rm -rf "$received"' EXIT
  tar -xzf - -C "$received" || exit 1
  trap '' HUP PIPE
}

# Puts in place what was received for a folder. Renaming means that no job reads half a file.
install_files() ( # FOLDER
  cd "${received:-/dev/null}${1#"${received_for-}"}" 2>/dev/null || return 0
  umask 077
  find . -type d | while IFS= read -r below; do
    mkdir -p "$1/$below" || exit 1
    find "$below" -maxdepth 1 -type f -exec sh -c 'mv -f "$@" "$0"' "$1/$below" {} + || exit 1
  done
)

# Stops the script once another machine has adopted a batch: see records.sh.
not_adopted() { # LINK
  [ ! -L "$1" ] || { echo "$(readlink "$1") has adopted these jobs" >&2; exit 77; }
}
