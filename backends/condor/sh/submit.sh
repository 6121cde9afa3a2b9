# shellcheck shell=sh disable=SC2034,SC2154 # variables are shared with the engine's submit.sh
# HTCondor's side of submitting.
# Inputs: common.sh, client.sh, format-1.sh, and the engine's ledger.sh and submit.sh.

# A call is made under the folder's lock, and the schedd drops one whose connection has ended.
enter_folder() { unlock; enter "$1"; adopt_old_parts; }
may_yet_arrive() { false; }

describe_folder() {
  echo "$schedd"
  queue "$me" -constraint "JobtermBatch =?= \"$batch\"" -json -attributes ClusterId,ProcId,Cmd,Iwd,Out,Err,SUBMIT_Iwd,SUBMIT_TransferOutputRemaps
}

room_left() { [ -z "$cap" ] || [ "$size" -ge "$cap" ] || echo $((cap - size + 1 - $(queue "$me" -af ProcId | wc -l))); }

run_submit() { with_environment condor_submit "$@"; }
submit_part() { patience=''; ask run_submit -terse "$@"; }

# Folds job ids into their cluster's number, or into `CLUSTER:SIZE,...` if there are several.
part_id() {
  tr ' ' '\n' | grep -E '^[0-9]+\.-?[0-9]+$' | sort -t. -k1,1n -k2,2n | awk -F. '
    $1 != last { if (NR > 1) earlier = earlier last ":" size ","; last = $1 }
    { size = $2 + 1 }
    END { if (NR) print earlier last (earlier ? ":" size : "") }'
}

# Only the schedd's or the description's own fault is a refusal.
read_answer() { # CODE
  [ "$1" != 0 ] || { printf '%s\n' "$answer" | grep -E '^[0-9. -]+$' | part_id; return; }
  printf '%s\n' "$answer" >>"$part.said"
  case $(cat "$part.said") in
    *"Failed to connect"* | *"find address"* | *"timed out"* | *CEDAR:*) ;;
    *MAX_JOBS_PER_OWNER*) [ "$size" -ge "$(condor_config_val MAX_JOBS_PER_OWNER)" ] && echo refused || echo full ;;
    *ERROR* | *"$directory"*) echo refused ;;
  esac
}

# The queue is read before the event log, so a job that leaves it meanwhile is not missed.
find_part() { # PART
  listed=$(queue "$me" -constraint "JobtermPart =?= \"${1##*/}\"" -af:j Owner) || return
  [ ! -f events ] || logged=$(awk -v part="${1##*/}" '
    /^[0-9][0-9][0-9] \(/ { split(substr($2, 2), id, "."); submitted = /^(000|035)/ }
    submitted && NF == 1 && $1 "" == part "" { print id[1] + 0 "." id[2] + 0 }' events) || return
  printf '%s\n' "$listed" "${logged-}" | part_id
}

# What a submission needs to know of the pool. The central manager is asked only when it matters.
survey_pool() { # LOCKS? FILES?
  section path; [ "${SHELL##*/}" = bash ] || echo "$PATH"
  section lock
  [ -z "$1" ] || patiently 60 condor_config_val -negotiator CONCURRENCY_LIMIT_DEFAULT ||
    condor_config_val CONCURRENCY_LIMIT_DEFAULT
  section limits
  condor_config_val MAX_JOBS_PER_OWNER; condor_config_val MAX_JOBS_PER_SUBMISSION
  section files
  [ -n "$2" ] || return 0
  domain=$(condor_config_val FILESYSTEM_DOMAIN)
  sharing=$(patiently 60 condor_status -limit 1 -af Name -constraint "FileSystemDomain == \"$domain\"") ||
    { echo unknown; return 0; }
  [ -n "$sharing" ] || echo apart
} 2>/dev/null </dev/null

# For a pool that shares no files with this machine. Refuses the part if the project is too large.
pack_project() { # NAME FOLDER FROZEN? JOBTERM'S-OWN-FOLDER
  [ -z "$3" ] || [ ! -f "$1.tgz" ] || return 0
  for kind in commit diff; do cat "$2.$kind" >"$1.$kind" 2>/dev/null; done
  (
    cd "$2" || exit 1
    if [ -z "$3" ] && git rev-parse >/dev/null 2>&1; then git ls-files -z -co --exclude-standard
    else find . -path "./${4#"$2"/}" -prune -o -print0
    fi | tar -czf - --no-recursion --ignore-failed-read --null -T - | head -c 2000000000
  ) >"$1.new" 2>/dev/null
  gzip -t "$1.new" && mv -f "$1.new" "$1.tgz" && return
  rm -f "$1.new"
  verdict=refused
  printf 'ERROR: %s cannot be packed in 2 GB: make git ignore what the job does not need\n' "$2" >"$part.said"
}
