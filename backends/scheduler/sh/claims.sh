# shellcheck shell=sh
# Who has a packed point. These start no program, which would be a tenth of a brief point's time.

# claim FILE NAME: only the first to try succeeds. Until NAME is written, the file is empty.
claim() {
  set -C
  if echo "$2" 2>/dev/null >"$1"; then set +C; else set +C; return 1; fi
}

is_claimed_by() { read -r _holder 2>/dev/null <"$1" && [ "$_holder" = "$2" ]; }
