# One pass of the gate: from the queue and the plan, the orders to carry out.
# A plan line, in queue order and split by tabs:
#   token, id, step, sequence|stop|any, limit, needs, behind, conditions, ok|bad|path of its files

FILENAME == "queue" { status[$1] = $2; opened[$1] = ($3 == "true"); next }

{
  split($0, field, "\t")
  n++
  token[n] = field[1]; step[n] = field[3]; order[n] = field[4]; limit[n] = field[5] + 0
  needs[n] = field[6]; behind[n] = field[7]; conditions[n] = field[8]
  state[n] = (field[9] == "ok" || field[9] == "bad") ? field[9] : state_of(field[1], field[9])
  count("job " field[2], state[n])
  count("step " field[3], state[n])
}

function count(name, how) {
  if (how == "bad") failed[name] = 1
  if (how == "live") unfinished[name] = 1
}

function exists(path,    line, found) {
  found = (getline line < path) >= 0
  close(path)
  return found
}

function state_of(name, files,    path, line, result, submitted) {
  if (status[name] && status[name] != 4) return "live"
  path = files ".events"
  while ((getline line < path) > 0) {
    submitted = 1
    if (line ~ /^009 /) result = "bad"
    if (line ~ /^[0-9][0-9][0-9] /) event = substr(line, 1, 3)
    if (event == "005" && line ~ /ormal termination/) result = line ~ /value 0\)/ ? "ok" : "bad"
  }
  close(path)
  if (result) return result
  if (submitted) return (files == name && !status[name]) ? "bad" : "live"
  return exists(files ".stop") ? "bad" : "live"
}

function any(list, table,    names, i) {
  for (i = split(list, names, ","); i > 0; i--) if (names[i] in table) return names[i]
  return ""
}

function conditions_met(list,    names, i, all) {
  all = 1
  for (i = split(list, names, ","); i > 0; i--) {
    if (!(names[i] in met)) {
      met[names[i]] = exists(names[i] ".met")
      if (!met[names[i]]) print "test", names[i]
    }
    if (!met[names[i]]) all = 0
  }
  return all
}

function add(verb, name) {
  batch[verb] = batch[verb] (size[verb]++ ? "," : "") name
  if (size[verb] == 2000) flush(verb)
}

function flush(verb) {
  if (size[verb]) print verb, batch[verb]
  batch[verb] = ""; size[verb] = 0
}

function decide(i,    name, why, ready) {
  name = token[i]
  why = any(needs[i], failed)
  if (!why && order[i] == "stop" && failures > failures_in[step[i]]) why = "earlier"
  if (why && !opened[name]) { print "mark", name, why; add("drop", name); return }
  ready = !any(needs[i], unfinished) && !any(behind[i], unfinished)
  if (order[i] != "any" && ahead > ahead_in[step[i]]) ready = 0
  ready = ready && conditions_met(conditions[i])
  # A held job gives its place under the limit to the next one.
  if (ready && limit[i]) {
    ready = status[name] == 1 && (opened[name] || active[step[i]] < limit[i])
    if (ready && !opened[name]) active[step[i]]++
  }
  if (ready != opened[name]) add(ready ? "open" : "close", name)
  if (!ready) waiting = 1
}

function waits(name) { return status[name] == 1 || status[name] == 5 }

END {
  for (i = 1; i <= n; i++) {
    if (status[token[i]] && opened[token[i]] && status[token[i]] != 4) active[step[i]]++
  }
  for (i = 1; i <= n; i++) {
    if (waits(token[i])) decide(i)
    if (order[i] == "any") continue
    if (state[i] == "live") { ahead++; ahead_in[step[i]]++ }
    if (state[i] == "bad") { failures++; failures_in[step[i]]++ }
  }
  if (size["close"]) print "again"
  flush("close"); flush("drop"); flush("open")
  if (waiting) print "wait"
}
