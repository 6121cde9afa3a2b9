# shellcheck shell=sh disable=SC2154
# Reading the status files of jobs that have started, in one process. Input: $mark, of session.sh.
# The folder of a job that still waits is never looked at: on NFS, a file that is looked for too
# early can stay hidden for a minute.

# Copies stdin, which must end with "$mark.", and answers each request in it. A request is a line of
# $mark, a token, its first attempt, how many have started (or 0) and its run folder, split by tabs.
print_statuses() {
  LC_ALL=C awk -F '\t' -v mark="$mark" '
    $0 == mark "." { whole = 1; next }
    $1 != mark { print; next }
    { for (n = $3; (got = (getline line < (file = $5 "/attempt-" n "/status"))) >= 0 || n < $3 + $4 - 1; n++) {
        if (got >= 0) printf "\n%s status %s %d\n", mark, $2, n
        for (; got > 0; got = (getline line < file)) print line
        close(file)
    } }
    END { exit !whole }'
}

# Reads lines of `TOKEN ATTEMPT`, and makes a request for each job that the starter has linked.
linked_jobs() { # FOLDER...
  { cat; for folder do printf '%s\n' "$folder"/started/*; done; } | awk -v mark="$mark" '
    !/\// { first[$1] = $2; next }
    { token = $0; sub(/.*\//, "", token) }
    token in first { print mark "\t" token "\t" first[token] "\t0\t" $0 }'
}

# Prints `ID exit=CODE` for a job that has started, by itself or as a packed point, and has ended.
print_exit() { # ID FOLDER TOKEN STATUS
  [ -h "$2/started/$3" ] || [ -e "$2/claims/$3" ] || return 0
  while IFS= read -r line; do
    case $line in exit=*) echo "$1 $line" ;; esac
  done <"$4"
} 2>/dev/null
