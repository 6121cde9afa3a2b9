# shellcheck shell=sh
# Enters in the ledger the calls that jobterm 1.0 made or meant to make, so that they are looked for
# like any that left no answer. Input: the current folder is a batch's, and is locked.
# NAME.part has a line of `fact=value` words and then tokens; NAME.refused has a refusal's words.
adopt_old_parts() {
  for old in p*.part; do
    new=parts/${old%.part}
    if [ ! -f "$old" ] || [ -e "$new.sent" ]; then continue; fi
    (umask 077; mkdir -p parts) || exit 1
    awk 'NR > 1 { print NR - 2, $0; next }
      { gsub(/[^ =]+/, "\"&\""); gsub(/=/, ":"); gsub(/ /, ","); print "{" $0 "}" }' "$old" >"$new" || exit 1
    if cp "${old%.part}.refused" "$new.said" 2>/dev/null; then ln -sf refused "$new.fate"; fi
    : >"$new.sent" || exit 1
  done
}
