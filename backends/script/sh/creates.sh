# shellcheck shell=sh disable=SC2154
# Telling a job's result from an old file, and from what a failed job left.
#   jobterm_result  the path in `creates`
#   jobterm_record  a file of what failed attempts wrote there. While one runs, or if it never
#                   ends, RECORD.open lists what was there before it.
#   jobterm_skip    how many columns of a listing do not last: 1, or 2 where files are transferred

# list_result [LOG]: a line CHANGED|MODIFIED|SIZE|NAME for each file and folder.
# LOG leaves out logs of that name, and folders, which may have been made for them.
list_result() (
  export TZ=UTC0 LC_ALL=C
  format='%z|%y|%s|' flag=-c name=%n
  stat -c %s / >/dev/null || format='%Fc|%Fm|%z|' flag=-f name=%N # BSD and macOS
  [ -d "$jobterm_result" ] || exec stat -L "$flag" "$format" "$jobterm_result"
  cd "$jobterm_result" || exit
  if [ -z "$1" ]; then find -L . -type d | sed 's/^/||folder|/'
  else set -- ! -name "$1" ! -name "$1.[0-9]*" ! -name "$1.job*" ! -name "$1.rank*"; fi
  find -L . -type f "$@" -exec stat -L "$flag" "$format$name" {} +
) 2>/dev/null

# written_since LISTING SKIP [LOG]: the lines that are new, without their first SKIP columns.
written_since() {
  { cat "$1" 2>/dev/null; echo; list_result ${3:+"$3"}; } | awk -v skip="$2" '
    $0 == "" { now = 1; next }
    { for (n = 0; n < skip; n++) sub(/^[^|]*\|/, "") }
    !now { old[$0] = 1 }
    now && !($0 in old)'
}

# Adds what was written since LISTING to the record, and closes it.
record_since() (
  trap '' TERM
  written_since "$1" "$jobterm_skip" >>"$jobterm_record" && rm -f "$jobterm_record.open"
) 2>/dev/null

# Adds all that is there to the record, which may be open.
record_all() (
  umask 077
  mkdir -p "${jobterm_record%/*}" && touch "$jobterm_record" &&
    new=$(written_since /dev/null 1 | grep -vxFf "$jobterm_record" || :) &&
    { [ -z "$new" ] || printf '%s\n' "$new" >>"$jobterm_record"; }
)

# note_before LISTING FIRST. FIRST is the listing of the attempt that this one goes on from.
note_before() {
  [ ! -e "$jobterm_result" ] || list_result >"$1"
  [ -e "$2" ] || if [ -s "$1" ]; then cp "$1" "$2"; else true >"$2"; fi
} 2>/dev/null

# open_record LISTING
open_record() {
  [ -d "${jobterm_record%/*}" ] || (umask 077; mkdir -p "${jobterm_record%/*}")
  [ ! -e "$jobterm_record.open" ] || record_since "$jobterm_record.open"
  if [ -s "$1" ]; then cp "$1" "$jobterm_record.open"; else true >"$jobterm_record.open"; fi
} 2>/dev/null

# was_made LISTING FIRST [LOG]
was_made() {
  [ -e "$jobterm_result" ] || return 1
  [ -s "$1" ] || [ -n "$3" ] || return 0
  [ -n "$(written_since "$1" 0 "$3")" ] || [ -n "$(written_since "$2" "$jobterm_skip" "$3")" ]
}

has_files() { list_result | grep -qv '^||folder|'; }

# Whether some file there is as a failed attempt left it.
is_unfinished() {
  [ -e "$jobterm_record.open" ] && [ -n "$(written_since "$jobterm_record.open" 1)" ] && return 0
  [ -s "$jobterm_record" ] || return 1
  has_files || return 0
  { cat "$jobterm_record"; echo; list_result; } | awk '
    $0 == "" { now = 1; next }
    !now { left[$0] = 1; next }
    !/^\|\|folder\|/ { for (n = 0; n < 2; n++) { sub(/^[^|]*\|/, ""); if ($0 in left) found = 1 } }
    END { exit !found }'
}
