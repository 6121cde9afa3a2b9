# shellcheck shell=sh disable=SC2154
# Following and steering packed points: see packing.py. Inputs: session.sh's $mark and `section`,
# and claims.sh.

# Prints how many of a pack's points have been claimed, and how many have not.
count_claims() { # FOLDER PACK
  section pack "$2"
  # shellcheck disable=SC2012 # the names are tokens
  ls "$1/claims" | awk 'FILENAME == "-" { claimed[$1]; next } { if ($1 in claimed) yes++; else no++ }
    END { print yes + 0, no + 0 }' - "$1/packs/$2"
}

# Reads lines of a claims folder, a token, its attempt and its run folder. For each claimed one it
# prints a section that names who has it, and a request for `print_statuses`.
claimed_points() {
  wanted=$(cat)
  printf '%s\n' "$wanted" | cut -f1 | uniq | sort -u | while IFS= read -r claims; do ls "$claims"; done |
    { cat; printf '%s\n' "$wanted"; } | awk -F '\t' -v mark="$mark" '
      NF == 1 { claimed[$1] }
      NF > 1 && $2 in claimed {
        if ((getline holder < (file = $1 "/" $2)) <= 0) holder = "unnamed"
        close(file)
        printf "\n%s claim %s %s\n", mark, $2, holder
        print mark "\t" $2 "\t" $3 "\t0\t" $4
      }'
  echo "$mark."
}

# These run in a batch's folder. They print the token of a point that a worker was quicker to take.
take_back() { claim "claims/$1" jobterm || is_claimed_by "claims/$1" jobterm; }
leave_order() { echo "$2 $3" >"signals/.$1" && mv -f "signals/.$1" "signals/$1"; }
hold_point() { take_back "$1" || echo "$1"; }
cancel_point() { # TOKEN cancel SIGNAL STATUS
  take_back "$1" && return
  [ ! -e "$4" ] || grep -q ^stop= "$4" || echo stop=cancel >>"$4"
  leave_order "$@"
}
signal_point() { leave_order "$@"; }
