# One pass of the gate: from the queue, the event log and the plan, the orders to carry out.
# The plan is in queue order. Its columns, split by tabs:
#   1 HTCondor's id, or -   2 jobterm's id   3 step, or - for another batch's job
#   4 flags: s in sequence, f stops on failure   5 max_parallel   6 must succeed   7 must end
#   8 conditions   9 ok, failed or gone, if known   10 name   11 its event log
#   12 its exit code for success

FILENAME == "queue" { status[$1] = $2; opened[$1] = ($3 == "true"); next }
FILENAME == "unwanted" { unwanted[$1] = 1; next }

{
  split($0, field, "\t")
  n++
  id[n] = field[1]; step[n] = field[3]; flags[n] = field[4]; limit[n] = field[5] + 0
  needs[n] = field[6]; behind[n] = field[7]; conditions[n] = field[8]; name[n] = field[10]
  state[n] = field[9] != "" ? field[9] : state_of(field[1], field[11], field[3] != "-")
  if (state[n] ~ /^exit /) state[n] = state[n] == "exit " field[12] ? "ok" : "failed"
  count("job " field[2], n)
  if (step[n] == "-") { id[n] = "-"; next }
  count("step " step[n], n)
  if (state[n] == "failed" && (failure == "" || step[n] + 0 < failure)) failure = step[n] + 0
}

function count(group, i) {
  if (state[i] == "failed" || state[i] == "gone") broken[group] = name[i]
  if (state[i] == "live") unfinished[group] = name[i]
  if (state[i] == "live" && step[i] != "-") unfinished_here[group] = name[i]
}

function read_events(path,    line, code, part, key) {
  while ((getline line < path) > 0) {
    if (line ~ /^[0-9][0-9][0-9] \(/) {
      code = substr(line, 1, 3)
      split(substr(line, 6), part, ".")
      key = path " " (part[1] + 0) "." (part[2] + 0)
      if (code ~ /^(000|001|012)$/) logged[key] = "live"
      if (code == "009" || code == "036") logged[key] = "gone"
    }
    else if (code == "009") { # its first line is the reason, which the schedd signs for a person
      if (line !~ /^\.\.\.|via condor_rm|\(by user /) logged[key] = "failed"
      code = ""
    }
    else if (code == "005" && line ~ /ormal termination/) {
      logged[key] = sub(/.*return value /, "", line) ? "exit " (line + 0) : "failed"
    }
  }
  close(path)
  was_read[path] = 1
}

function state_of(job, path, here,    half, last) {
  if (job == "-") return "live"
  if (!(path in was_read)) read_events(path)
  last = logged[path " " job]
  if (here && (job in unwanted)) return "gone"
  if (last == "") { # not materialized yet, or never to be
    split(job, half, ".")
    return logged[path " " half[1] ".-1"] == "gone" ? "gone" : "live"
  }
  if (last == "live" && here && settled && !status[job]) return "failed"
  return last
}

function any(list, table,    groups, i) {
  for (i = split(list, groups, ","); i > 0; i--) if (groups[i] in table) return table[groups[i]]
  return ""
}

function unmet(list,    names, i, total, line) {
  total = split(list, names, ",")
  for (i = 1; i <= total; i++) {
    if (!(names[i] in wording)) {
      wording[names[i]] = ""
      if ((getline line < (names[i] ".met")) < 0) {
        print "test", names[i]
        getline line < (names[i] ".test")
        wording[names[i]] = substr(line, 3)
      }
      close(names[i] ".met"); close(names[i] ".test")
    }
    if (wording[names[i]] != "") return wording[names[i]]
  }
  return ""
}

# Neighbouring ids become one range, so that a constraint stays short.
function add(verb, job,    half) {
  split(job, half, ".")
  if (size[verb] && half[1] == cluster[verb] && half[2] == high[verb] + 1) { high[verb]++; return }
  if (size[verb] == 200) flush(verb)
  terms[verb] = terms[verb] (size[verb]++ ? high[verb] "||" : "") \
    "ClusterId==" half[1] "&&ProcId>=" half[2] "&&ProcId<="
  cluster[verb] = half[1]; high[verb] = half[2]
}

function flush(verb) {
  if (size[verb]) orders[verb] = orders[verb] verb " " terms[verb] high[verb] "\n"
  terms[verb] = ""; size[verb] = 0
}

function runs(i) { return state[i] == "live" && status[id[i]] ~ /^[234679]$/ }
function waits(i) { return state[i] == "live" && step[i] != "-" && !runs(i) }

function doomed(i) {
  return any(needs[i], broken) != "" || (flags[i] ~ /f/ && failure != "" && failure < step[i] + 0)
}

# A step that has begun keeps the turn. One that needs a later step must not block that step.
function find_turn(    i) {
  for (i = 1; i <= n; i++) if (flags[i] ~ /s/ && runs(i)) return i
  for (i = 1; i <= n; i++) {
    if (flags[i] ~ /s/ && waits(i) && !doomed(i) && any(needs[i], unfinished_here) == "") return i
  }
}

function obstacle(i,    other) {
  other = any(needs[i] "," behind[i], unfinished)
  if (other == "" && flags[i] ~ /s/ && turn && step[turn] != step[i]) other = name[turn]
  if (other != "") return "after " other
  if ((other = unmet(conditions[i])) != "") return other
  # A held job leaves its place under the limit to the next one.
  if (limit[i] && (status[id[i]] != 1 || active[step[i]]++ >= limit[i])) {
    return "at most " limit[i] " of its sweep may run at once"
  }
  return ""
}

function decide(i,    job, why) {
  job = id[i]
  if (!status[job]) { waiting = 1; return }
  if (doomed(i)) { add("drop", job); waiting = 1; return }
  why = obstacle(i)
  if (why != "") printf "%s\t%s\n", job, why >"reasons.new"
  if (why != "" || flags[i] ~ /f/) waiting = 1
  if ((why == "") != opened[job]) add(why == "" ? "open" : "close", job)
}

END {
  printf "" >"reasons.new"
  turn = find_turn()
  for (i = 1; i <= n; i++) if (runs(i)) { active[step[i]]++; if (!opened[id[i]]) waiting = 1 }
  for (i = 1; i <= n; i++) if (waits(i)) decide(i)
  for (job in unwanted) {
    if (status[job] && status[job] != 3) add("remove", job)
    split(job, half, ".")
    if (!status[job] && !logged["events " job] && !logged["events " half[1] ".-1"]) waiting = 1
  }
  flush("close"); flush("drop"); flush("remove"); flush("open")
  # A job may start while it is being closed, so nothing is opened before another look.
  printf "%s%s%s", orders["close"], orders["drop"], orders["remove"]
  if (orders["close"] != "") print "again"; else printf "%s", orders["open"]
  if (waiting) print "wait"
}
