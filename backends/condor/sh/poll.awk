# Prints the events and the status files of the jobs on stdin, which are sorted by folder.
# A line, split by tabs: folder's number, folder, id, token, first attempt, run folder or nothing.
BEGIN { FS = "\t" }
$1 != number || NR == 1 { flush(); number = $1; folder = $2 }
{ token[$3] = $4; first[$3] = $5; run[$3] = $6; split($3, half, "."); wanted[half[1] ".-1"] = 1 }
END { flush() }

function section(name) { printf "\n%s %s\n", mark, name }

function copy(path, name,    line, more) {
  more = (getline line < path)
  if (more >= 0) section(name)
  if (more > 0) do print line; while ((getline line < path) > 0)
  close(path)
  return more >= 0
}

function events(    path, line, more, part, id, code, shown) {
  path = folder "/events"
  section("events " number)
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

# A file that is looked for too early can stay hidden for a minute on NFS.
function flush(    id, n, logged) {
  if (folder == "") return
  logged = events()
  copy(folder "/reasons", "reasons " number)
  for (id in token) {
    if (run[id] == "" || (logged && !(id in starts))) continue
    n = first[id]
    while (copy(run[id] "/attempt-" n "/status", "status " token[id] " " n) || \
           n < first[id] + starts[id] - 1) n++
  }
  split("", token); split("", wanted); split("", starts)
}
