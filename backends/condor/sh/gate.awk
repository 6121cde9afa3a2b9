# One pass of the gate: from the queue, the event logs and the graph, the orders to carry out.
# Inputs: the files `queue`, `unwanted` and `graph`, and `settled`, true once the queue has had time
# to catch up with the log. The lines of `graph`, split by tabs:
#   person  a pattern for the reason of a removal that is a cancel
#   edges   of the jobs below: must succeed, must end, must not fail, must not be running.
#           Each is like 1-4,9, and counts the lines of jobs and others.
#   job     HTCondor's id or -, ok/failed/gone if known, name, event log, exit code for success,
#           step, max_parallel, conditions. They are in queue order.
#   other   the first five of those, for a job of another batch

FILENAME == "queue" { status[$1] = $2; opened[$1] = ($3 == "true"); next }
FILENAME == "unwanted" { unwanted[$1] = 1; next }

{ split($0, field, "\t") }
$1 == "person" { by_a_person = field[2]; next }
$1 == "edges" {
  g++; succeed[g] = field[2]; end[g] = field[3]; not_fail[g] = field[4]; apart[g] = field[5]
  next
}
{
  n++
  here[n] = ($1 == "job"); id[n] = here[n] ? field[2] : "-"; name[n] = field[4]; group[n] = g + 0
  step[n] = field[7]; limit[n] = field[8] + 0; conditions[n] = field[9]
  state[n] = field[3] != "" ? field[3] : state_of(field[2], field[5], here[n])
  if (state[n] ~ /^exit /) state[n] = state[n] == "exit " field[6] ? "ok" : "failed"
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
    else if (code == "009") { # its first line is the reason
      if (line !~ /^\.\.\./ && line !~ by_a_person) logged[key] = "failed"
      code = ""
    }
    else if (code == "005" && line ~ /ormal termination/) {
      logged[key] = sub(/.*return value /, "", line) ? "exit " (line + 0) : "failed"
    }
  }
  close(path)
  was_read[path] = 1
}

function state_of(job, path, ours,    half, last) {
  if (job == "-") return "live"
  if (!(path in was_read)) read_events(path)
  last = logged[path " " job]
  if (ours && (job in unwanted)) return "gone"
  if (last == "") { # not materialized yet, or never to be
    split(job, half, ".")
    return logged[path " " half[1] ".-1"] == "gone" ? "gone" : "live"
  }
  if (last == "live" && ours && settled && !status[job]) return "failed"
  return last
}

# Makes ahead[i] the first job from i on that is marked, so that a range is searched in one step.
function mark(ahead, i, marked) { ahead[i] = marked ? i : ahead[i + 1] + 0 }

# The first marked job in these ranges, or 0.
function first(ranges, ahead,    range, bound, total, i, last, found) {
  total = split(ranges, range, ",")
  for (i = 1; i <= total; i++) {
    last = split(range[i], bound, "-"); found = ahead[bound[1]]
    if (found && found <= bound[last] + 0) return found
  }
  return 0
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
function waits(i) { return state[i] == "live" && here[i] && !runs(i) }

function doomed(i) { return waits(i) && lost[group[i]] }

# Finds the groups that can never start, and for each other one a job that it waits for.
function follow_edges(    i, k) {
  for (i = n; i; i--) {
    mark(broken, i, state[i] ~ /failed|gone/); mark(failed, i, state[i] == "failed")
    mark(live, i, state[i] == "live"); mark(running, i, runs(i))
  }
  for (k = 1; k <= g; k++) lost[k] = first(succeed[k], broken) || first(not_fail[k], failed)
  for (i = n; i; i--) mark(hopeful, i, state[i] == "live" && !doomed(i))
  for (k = 1; k <= g; k++) {
    if (!(i = first(succeed[k], live)) && !(i = first(apart[k], running))) i = first(end[k], hopeful)
    awaited[k] = i
  }
}

function obstacle(i,    other) {
  if (awaited[group[i]]) return "after " name[awaited[group[i]]]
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
  if (why != "" || not_fail[group[i]] != "") waiting = 1
  if ((why == "") != opened[job]) add(why == "" ? "open" : "close", job)
}

END {
  printf "" >"reasons.new"
  follow_edges()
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
