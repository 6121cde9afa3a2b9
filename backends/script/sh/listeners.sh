# listeners SIGNAL: who is to get a signal that is meant for the command. A shell or a launcher that
# has no handler would die of it, so it goes to the first processes below that do have one. A shell
# only notes INT while it waits for a child, so as with Ctrl-C both get that. If nothing listens,
# it is the command's. Without /proc, shells are taken to have no handler, and all else to have one.
listeners() {
  [ -e /proc/self/status ] || { first_programs; return; }
  cat /proc/[0-9]*/status 2>/dev/null | awk -v signal="$1" -v command="$_child" '
    function is_shell(pid) { return name[pid] ~ /^(ba|da|z)?sh$/ }
    function search(pid,  child, below) {
      if (pid in listens && !(signal == "INT" && is_shell(pid))) return " " pid
      for (child in parent) if (parent[child] == pid) below = below search(child)
      return (below != "" && pid in listens ? " " pid : "") below
    }
    BEGIN {
      total = split("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM" \
        " STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS", names)
      for (bit = 0; bit < total && names[bit + 1] != signal; bit++) continue
    }
    $1 == "Name:" { called = $2 }
    $1 == "Pid:" { name[pid = $2] = called }
    $1 == "PPid:" { parent[pid] = $2 }
    # srun blocks the signals that it waits for; a shell does so only while it forks.
    $1 == "SigCgt:" || ($1 == "SigBlk:" && !is_shell(pid)) {
      digit = index("0123456789abcdef", substr($2, length($2) - int(bit / 4), 1)) - 1
      for (n = bit % 4; n > 0; n--) digit = int(digit / 2)
      if (digit % 2) listens[pid] = 1
    }
    END { printf "%s", search(command) }' | grep . || echo "$_child"
}

first_programs() {
  ps -A -o pid= -o ppid= -o comm= | awk -v command="$_child" '
    function search(pid,  child, below) {
      if (!(pid in shell)) return " " pid
      for (child in parent) if (parent[child] == pid) below = below search(child)
      return below
    }
    { parent[$1] = $2 }
    $NF ~ /(^|\/)-?(ba|da|z)?sh$/ { shell[$1] = 1 }
    END { printf "%s", search(command) }' | grep . || echo "$_child"
}
