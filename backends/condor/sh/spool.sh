# shellcheck shell=sh disable=SC2034,SC2154
# Fetching the results of jobs that were submitted with -spool. Inputs: client.sh and session.sh.

# A fetch can take longer than a poll may, so it goes on by itself, and a later poll sees its end.
fetch_results() { # FOLDER SCHEDD CONSTRAINT
  (
    cd "$1" || exit
    trap '' HUP
    exec 9>>fetch.lock
    flock -n -E 75 9
    [ $? != 75 ] || exit
    schedd=$2 patience=''
    ask condor_transfer_data -constraint "($3) && JobStatus == 4 && StageOutFinish =?= undefined" \
      >fetch.new 2>&1 && : >fetch.new
    mv -f fetch.new fetch.err
  ) >/dev/null 2>&1 </dev/null &
  patiently 10 tail -s 0.1 --pid=$! -f /dev/null
  section "fetch $1"; cat "$1/fetch.err" 2>/dev/null
}
