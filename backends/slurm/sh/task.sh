#!/bin/bash
# What Slurm runs for a jobterm job: task.sh FOLDER PART. It finds the job for this array index,
# starts its run script, and requeues it for `retries` and `auto_resume`.

# From 26.05, a signal that slurmd was started deaf to stays ignored, and no shell can trap it.
if [ -n "$(trap -p INT QUIT HUP)" ] && env --default-signal true 2>/dev/null; then
  exec env --default-signal=INT,QUIT,HUP bash "$0" "$@"
fi
folder=$1 part=$1/parts/$2
base=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
# An array's last task has the array's own id, which would name all of its tasks.
me=$base${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
restart=${SLURM_RESTART_COUNT:-0}

slurm() (
  unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SCONTROL_@}"
  SLURM_TIME_FORMAT=%s exec "$@"
)
# A busy controller's silence must not cost the job its requeue.
about() {
  for _ in {1..20}; do
    slurm squeue --noheader --all --states=all --jobs="$me" --Format="$1" && return
    sleep 3
  done
  return 1
}
note() { printf '%s\n' "$@" 2>/dev/null >>"$status"; }
noted() { grep -qsx "$1" "${2:-$status}"; }
await_the_end() { for _ in {1..60}; do [ -z "$ended" ] || break; sleep 1 & wait $!; done; }
cancel_self() { slurm scancel "$me"; await_the_end; exit 1; }

# A submission that was given up on, and has arrived after all, must not run.
ln -s "$base" "$part.fate" 2>/dev/null
fate=$(readlink "$part.fate") || { echo "jobterm: this node cannot use $folder" >&2; exit 1; }
[ "$fate" = "$base" ] || cancel_self

token=$(awk -v task="${SLURM_ARRAY_TASK_ID:--}" '$1 == task { print $2; exit }' "$part")
script=$folder/jobs/$token.sh cancelled=$folder/jobs/$token.cancel
settings_only=1
. "$script" || exit 1
[ ! -e "$cancelled" ] || cancel_self

attempt=$first
while [ -d "$run_dir/attempt-$attempt" ]; do
  status=$run_dir/attempt-$attempt/status
  if noted "token=$token"; then
    ! noted verdict=0 || exit 0
    if noted next=retry; then retries=$((retries - 1)); else resumes=$((resumes - 1)); fi
  fi
  attempt=$((attempt + 1))
done
status=$run_dir/attempt-$attempt/status

# Slurm checks `singleton` only before a job's first start.
if [ -n "$lock" ] && [ "$restart" != 0 ]; then
  holders=$(slurm squeue --noheader --all --user="$UID" --states=R,S,ST --Format='JobID: ,Name:')
  if grep -v "^$SLURM_JOB_ID " <<<"$holders" | cut -d' ' -f2- | grep -qxF -e "$lock"; then
    slurm scontrol requeue "$me" && await_the_end
    exit 1
  fi
fi

requeue() {
  [ ! -e "$cancelled" ] || return 1
  note "next=$1"
  for _ in 1 2 3; do slurm scontrol requeue "$me" && return; sleep 2; done
  note unrequeued=1
  return 1
}

# Only Slurm knows why it sends TERM, and without accounting it soon forgets.
is_being_ended() {
  local state restarts preempted reason word=CANCELLED
  IFS='|' read -r state restarts preempted reason < <(about 'State:|,RestartCnt:|,PreemptTime:|,Reason:')
  case $state in "" | RUNNING) return 1 ;; esac
  ended=1
  [ "$restarts" = "$restart" ] || word=REQUEUED
  case $reason in TimeLimit) word=TIMEOUT ;; NodeDown) word=NODE_FAIL ;; esac
  case $preempted in [1-9]*) word=PREEMPTED ;; esac
  note "slurm=$word"
  ! noted KILL "$cancelled" || kill -s KILL 0
  case $word in TIMEOUT | PREEMPTED)
    [ "$resumes" -le 0 ] || [ "$restarts" != "$restart" ] || requeue resume ;;
  esac
  return 0
}

pass() {
  interrupted=1
  if [ -e "$cancelled" ]; then
    [ -z "$grace" ] || return # a cancel is repeated at each poll, and must not interrupt a save
    note stop=cancel
    (sleep 30; slurm scancel "$me") &
    grace=$!
  fi
  [ -z "$child" ] || kill -s "$1" "$child" 2>/dev/null
}

# On most sites no other process has had this TERM. It goes on first, since squeue can be slow.
on_term() {
  interrupted=1
  kill -s CONT 0 # a paused job
  [ -z "$child" ] || noted signal=TERM || kill -s TERM "$child" 2>/dev/null
  [ -n "$ended" ] || is_being_ended
}

# It asks again when the time is up, since the limit may have been raised.
requeue_before_the_limit() {
  local end left
  while end=$(about EndTime:) || end=$(($(date +%s) + margin + 10)); [[ $end =~ ^[0-9]+$ ]]; do
    left=$((end - $(date +%s) - margin))
    if [ $left -gt 0 ]; then sleep $left; continue; fi
    [ "$(about State:)" = RUNNING ] && note stop=timeout && requeue resume
    return
  done
}

child= ended= grace= timer= woken=
for name in INT HUP QUIT USR1 USR2 $warning; do trap "pass $name" "$name"; done
trap on_term TERM
# Of two trapped signals that come together, `wait` loses one, and Slurm sends CONT just before a
# warning or TERM. So a job that depends on those leaves CONT alone, and always asks at its end.
if [ -n "$needs_signals" ]; then woken=1; else trap 'interrupted=1 woken=1' CONT; fi
echo "jobterm: this job's log and status are in ${status%/*}"
ln -s "$run_dir" "$folder/started/$token" 2>/dev/null
(trap - INT QUIT; jobterm_path=$PATH exec bash "$script" "$attempt") &
child=$!
if [ "$resumes" -gt 0 ]; then requeue_before_the_limit & timer=$!; fi

# A trapped signal makes `wait` return early, so it is asked again.
while interrupted=; wait $child; code=$?; [ -n "$interrupted" ] && [ $code -gt 128 ]; do
  kill -0 $child 2>/dev/null || { wait $child; code=$?; break; }
done
[ $code -ge 0 ] || code=143 # bash can lose the status of a child that dies as a signal arrives
child=
kill $timer $grace 2>/dev/null
# A command that traps TERM can exit 0 before the signal reaches this script. CONT goes out first.
[ -z "$woken" ] || [ -n "$ended" ] || is_being_ended
[ -z "$ended" ] || [ $code != 0 ] || code=143
note "verdict=$code"
[ $code != 0 ] && [ -z "$ended" ] || exit $code
[ ! -e "$cancelled" ] || cancel_self

[ "$resumes" -gt 0 ] || [ "$retries" -gt 0 ] || exit $code
IFS='|' read -r state preempted < <(about 'State:|,PreemptTime:')
# With GraceTime, preemption begins with a TERM for srun's tasks alone, while the job runs on.
case $preempted in [1-9]*) note slurm=PREEMPTED ;; esac
if noted stop=timeout || noted slurm=PREEMPTED; then kind=resume left=$resumes
else kind=retry left=$retries; fi
# A requeue would revive a job that has just been cancelled.
if [ "$left" -gt 0 ] && [ "$state" = RUNNING ]; then requeue $kind && await_the_end; fi
exit $code
