# What has become of each condor_submit call in this folder. The queue is read before the event
# log, so a job that leaves it meanwhile is not missed.
report() { # number attributes
  section "queue $1"
  queue "$me" -constraint "JobtermBatch =?= \"$batch\"" -json -attributes "$2" || exit 1
  section "schedd $1"; echo "$schedd"
  section "submitted $1"
  [ ! -f events ] || awk '/^(000|035) /, /^\.\.\.$/' events || exit 1
  for file in ./*.part ./*.refused; do
    [ ! -f "$file" ] || { section "${file#./}"; cat "$file" || exit 1; }
  done
}

# A submit file's variables can have any name, so they are set last.
environment=
run_submit() {
  [ -z "$environment" ] || . "$environment"
  exec condor_submit "$@"
}

# Only the schedd's or the description's own fault is a refusal. After any other failure the job
# may or may not be in the queue, so nothing more is sent until that has been looked up.
offer() { # part folder condor_submit's arguments...
  part=$1 from=$2; shift 2
  said=$(cd "$from" 2>&1 && patience= && ask run_submit -terse "$@" 2>&1) && return 0
  case $said in
    *"Failed to connect"* | *"find address"* | *"timed out"* | *CEDAR:*) return 1 ;;
    *ERROR* | *"$from"*) printf '%s\n' "$said" >"$part.refused" ;;
    *) return 1 ;;
  esac
}

# For a pool that shares no files with this machine.
pack_project() { # name folder frozen? jobterm's-own-folder
  [ -z "$3" ] || [ ! -f "$1.tgz" ] || return 0
  for kind in commit diff; do cat "$2.$kind" >"$1.$kind" 2>/dev/null; done
  (
    cd "$2" || exit 1
    if [ -z "$3" ] && git rev-parse >/dev/null 2>&1; then git ls-files -z -co --exclude-standard
    else find . -path "./${4#"$2"/}" -prune -o -print0
    fi | tar -czf - --no-recursion --ignore-failed-read --null -T - | head -c 2000000000
  ) >"$1.new" 2>/dev/null
  if gzip -t "$1.new" 2>/dev/null; then mv -f "$1.new" "$1.tgz"; else rm -f "$1.new"; return 1; fi
}
