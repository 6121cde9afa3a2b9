# Everything that a job started: job_processes TOKEN SCRIPT COMMAND, the last two being pids or 0.
# The token finds a child that left the session, and the session one that cleared its environment.
# The script and its own helpers are left out. Parents come first: a shell that saw its child die
# before its own signal arrived would go on to its next command.
job_processes() {
  {
    grep -lszxF "JOBTERM__TOKEN=$1" /proc/[0-9]*/environ
    cat /proc/[0-9]*/stat
  } 2>/dev/null | awk -v script="${2:-0}" -v command="${3:-0}" '
    function spread(set,  pid, grown) {
      do {
        grown = 0
        for (pid in parent) if (!(pid in set) && parent[pid] in set) set[pid] = grown = 1
      } while (grown)
    }
    function list(pid) {
      if (pid in listed) return
      listed[pid] = 1
      if (parent[pid] in found && parent[pid] in parent && parent[pid] != script) list(parent[pid])
      print pid
    }
    /^\/proc\// { split($0, part, "/"); found[part[3]] = 1; next }
    { pid = $1 }
    sub(/.*\) /, "") && $1 != "Z" { parent[pid] = $2; session[pid] = $4 }
    END {
      if (script > 0) {
        own[script] = 1
        spread(own)
        if (command in parent && parent[command] == script) found[command] = 1
        for (pid in parent) if (session[pid] == script && !(pid in own)) found[pid] = 1
      }
      spread(found)
      for (pid in found) if (pid in parent && pid != script) list(pid)
    }'
}

# end_processes SIGNAL GRACE TOKEN SCRIPT COMMAND: ask them to end, and in time kill the rest.
end_processes() {
  asked=$(job_processes "$3" "$4" "$5")
  [ -n "$asked" ] || return 0
  kill -s "$1" $asked
  kill -s CONT $asked
  patience=$2
  while asked=$(job_processes "$3" "$4" "$5"); [ -n "$asked" ] && [ $patience -gt -5 ]; do
    [ $patience -gt 0 ] || kill -s KILL $asked
    patience=$((patience - 1))
    sleep 1
  done
} 2>/dev/null
