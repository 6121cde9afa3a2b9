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

# Whether a job has started, by itself or as a packed point, and has noted its end.
has_ended() { # FOLDER TOKEN STATUS
  { [ -h "$1/started/$2" ] || [ -e "$1/claims/$2" ]; } && grep -qs '^exit=' "$3"
}
