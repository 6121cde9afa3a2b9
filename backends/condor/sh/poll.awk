# Prints the events and the gate's reasons for the jobs on stdin, which are sorted by folder, and
# asks scheduler/sh/poll.sh for the statuses of those that have started.
# A line, split by tabs: folder, id, token, first attempt, run folder or nothing, and a word if it has no events.
BEGIN { FS = OFS = "\t" }
$1 != folder { flush(); folder = $1 }
{ token[$2] = $3; first[$2] = $4; run[$2] = $5; unlogged[$2] = $6; split($2, half, "."); wanted[half[1] ".-1"] = 1 }
END { flush() }

function section(name) { printf "\n%s %s\n", mark, name }

function events(    path, line, more, part, id, code, shown) {
  path = folder "/events"
  section("events " folder)
  while ((more = (getline line < path)) > 0) {
    if (line ~ /^[0-9][0-9][0-9] \(/) {
      split(substr(line, 6), part, ".")
      id = (part[1] + 0) "." (part[2] + 0)
      shown = (id in token) || (id in wanted)
      code = substr(line, 1, 3)
      if (code == "001") starts[id]++
      if (code == "000") line = substr(line, 1, 60)
    }
    if (shown && line !~ / Bytes .* By Job$| Local Usage$/ && !(code == "001" && line ~ / = /)) print line
  }
  close(path)
  return more == 0
}

function flush(    id, line, logged) {
  if (folder == "") return
  logged = events()
  section("reasons " folder)
  while ((getline line < (folder "/reasons")) > 0) print line
  close(folder "/reasons")
  for (id in token)
    if (run[id] != "" && (!logged || unlogged[id] != "" || id in starts)) print mark, token[id], first[id], starts[id] + 0, run[id]
  split("", token); split("", wanted); split("", starts)
}
