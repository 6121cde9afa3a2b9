# shellcheck shell=sh disable=SC2154,SC2317
# What a scheduler runs for a job: `starter FOLDER TOKEN`. It chooses the attempt, runs the job's
# script, passes signals on, notes the verdict, and counts retries and auto-resumes.
# Inputs, from the settings in that script: $run_dir, $first (attempt), $retries, $resumes,
# $warning (a signal) and $cancelled (a file that names the cancel's signal, once there is one).
# A dialect's hooks follow this file and replace the defaults here; then comes `main "$@"`.

# Sets $folder, $token and $script.
identify() { folder=$1 token=$2 script=$1/jobs/$2.sh; }
# May set $starts, the attempts to pass over, and $forgetful, if a success here proves nothing.
prepare() { :; }
before_run() { :; }
after_start() { :; }
before_exit() { :; }
give_up() { exit 1; }
# Whether the scheduler can run this failed job again. It may change $kind, `retry` or `resume`.
may_requeue() { false; }
requeue() { false; }
# Whether the earlier attempt in $status has used up an auto-resume.
was_resumed() { noted next=resume; }

# By default a scheduler signals this process alone, and kills all the others as soon as it ends.
on_term() {
  stopped=1 signal=TERM
  [ ! -s "$cancelled" ] || { read -r signal <"$cancelled"; begin_cancel; }
  [ "$signal" != TERM ] || kill -s TERM "$child"
  signal_all "$signal"
} 2>/dev/null
# Runs in the background. `cancel --now` may follow, and a scheduler need not signal twice.
enforce_cancel() { until grep -qx KILL "$cancelled"; do sleep 1; done; signal_all KILL; }
after_run() {
  while [ -n "$stopped" ] && [ -n "$(job_processes "$token")" ]; do sleep 1; done
  end_helpers
}

note() { printf '%s\n' "$@" 2>/dev/null >>"$status"; }
noted() { grep -Eqsx "$1" "${2:-$status}"; }
# shellcheck disable=SC2046
signal_all() { kill -s "$1" $(job_processes "$token"); }
# shellcheck disable=SC2086
end_helpers() { kill $helpers 2>/dev/null; }

# Fails if it has begun already: a cancel is repeated at each poll, and must not interrupt a save.
begin_cancel() {
  [ -z "$cancelling" ] || return 1
  cancelling=1
  note stop=cancel
  enforce_cancel &
  helpers="$helpers $!"
}

pass() { # SIGNAL
  [ ! -e "$cancelled" ] || begin_cancel || return
  [ -z "$child" ] || kill -s "$1" "$child" 2>/dev/null
}

run_again() { # KIND
  [ ! -e "$cancelled" ] || return
  note "next=$1"
  requeue || note unrequeued=1
}

# A scheduler that crashed before it recorded the end starts a finished job again.
choose_attempt() {
  attempt=$first
  while status=$run_dir/attempt-$attempt/status
    [ -d "${status%/*}" ] || [ "$attempt" -lt $((first + ${starts:-0})) ]
  do
    if noted "token=$token"; then
      if [ -z "$forgetful" ] && noted verdict=0; then exit 0
      elif noted next=retry; then retries=$((retries - 1))
      elif was_resumed; then resumes=$((resumes - 1))
      fi
    fi
    attempt=$((attempt + 1))
  done
}

run() {
  # shellcheck disable=SC2064
  for name in INT HUP QUIT USR1 USR2 $warning; do trap "interrupted=1; pass $name" "$name"; done
  trap 'interrupted=1; on_term' TERM
  ln -sn "$run_dir" "$folder/started/$token" 2>/dev/null
  (trap - INT QUIT; exec "${BASH:-sh}" "$script" "$attempt") &
  child=$!
  [ -z "$stopped" ] || on_term
  after_start
  # A trapped signal makes `wait` return early, so it is asked again.
  while interrupted=''; wait "$child"; code=$?; [ -n "$interrupted" ] && [ $code -gt 128 ]; do
    kill -0 "$child" 2>/dev/null || { wait "$child"; code=$?; break; }
  done
  [ $code -ge 0 ] || code=143 # bash can lose the status of a child that dies as a signal arrives
  child=''
  after_run
}

main() {
  export PATH="${PATH:-/usr/local/bin:/usr/bin:/bin}"
  # A signal that the scheduler's daemons were started deaf to stays ignored, and cannot be trapped.
  if [ -z "${jobterm_hearing-}" ]; then
    set -- "$(command -v bash || echo sh)" "$0" "$@"
    ! env --default-signal true 2>/dev/null || set -- env --default-signal=INT,QUIT,HUP "$@"
    export jobterm_hearing=1
    exec "$@"
  fi
  unset jobterm_hearing child helpers stopped cancelling starts forgetful
  identify "$@"
  # shellcheck disable=SC1090,SC2034
  { settings_only=1; . "$script" || exit 1; unset settings_only; }
  [ ! -e "$cancelled" ] || give_up
  prepare
  choose_attempt
  before_run
  run
  note "verdict=$code"
  if [ $code != 0 ] && [ -z "$stopped" ]; then
    [ ! -e "$cancelled" ] || give_up
    if noted stop=timeout; then kind=resume; else kind=retry; fi
    if { [ "$retries" -gt 0 ] || [ "$resumes" -gt 0 ]; } && may_requeue; then
      if [ $kind = retry ]; then left=$retries; else left=$resumes; fi
      [ "$left" -le 0 ] || run_again $kind
    fi
  fi
  before_exit
  exit $code
}
