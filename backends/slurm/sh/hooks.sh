# shellcheck shell=sh disable=SC2034,SC2154,SC2317
# Slurm's hooks for scheduler/sh/starter.sh, which it runs as `starter FOLDER PART`.
# Inputs: the starter's variables, and the settings $lock, $margin and $needs_signals.
base=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
# An array's last task has the array's own id, which would name all of its tasks.
me=$base${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
restart=${SLURM_RESTART_COUNT:-0}
woken='' requeued=''

slurm() (
  for name in $(env | sed -nE 's/^((SQUEUE|SCANCEL|SCONTROL)_[A-Za-z0-9_]*)=.*/\1/p'); do
    unset "$name"
  done
  SLURM_TIME_FORMAT=%s exec "$@"
)
# A busy controller's silence must not cost the job its requeue.
about() {
  for _ in $(seq 20); do
    slurm squeue --noheader --all --states=all --jobs="$me" --Format="$1" && return
    sleep 3
  done
  return 1
}
read_state() {
  IFS='|' read -r state restarts preempted reason <<END
$(about 'State:|,RestartCnt:|,PreemptTime:|,Reason:')
END
}
await_the_end() { for _ in $(seq 60); do [ -z "$stopped" ] || break; sleep 1 & wait $!; done; }
give_up() { slurm scancel "$me"; await_the_end; exit 1; }
enforce_cancel() { sleep 30; slurm scancel "$me"; }
was_resumed() { :; } # also when Slurm requeued it unasked
before_exit() { [ -z "$requeued" ] || await_the_end; }

identify() {
  folder=$1 part=$1/parts/$2
  # A submission that was given up on, and has arrived after all, must not run.
  ln -s "$base" "$part.fate" 2>/dev/null
  fate=$(readlink "$part.fate") || { echo "jobterm: this node cannot use $folder" >&2; exit 1; }
  [ "$fate" = "$base" ] || give_up
  token=$(awk -v task="${SLURM_ARRAY_TASK_ID:--}" '$1 == task { print $2; exit }' "$part")
  script=$folder/jobs/$token.sh
}

before_run() {
  # Slurm checks `singleton` only before a job's first start.
  if [ -n "$lock" ] && [ "$restart" != 0 ]; then
    holders=$(slurm squeue --noheader --all --user="$(id -u)" --states=R,S,ST --Format='JobID: ,Name:')
    if printf '%s\n' "$holders" | grep -v "^$SLURM_JOB_ID " | cut -d' ' -f2- | grep -qxF -e "$lock"; then
      slurm scontrol requeue "$me" && await_the_end
      exit 1
    fi
  fi
  # Of two trapped signals that come together, `wait` loses one, and Slurm sends CONT just before a
  # warning or TERM. So a job that depends on those leaves CONT alone, and always asks at its end.
  if [ -n "$needs_signals" ]; then woken=1; else trap 'interrupted=1 woken=1' CONT; fi
  echo "jobterm: this job's log and status are in ${status%/*}"
  export jobterm_path="$PATH"
}

after_start() { if [ "$resumes" -gt 0 ]; then requeue_before_the_limit & helpers="$helpers $!"; fi; }

# It asks again when the time is up, since the limit may have been raised.
requeue_before_the_limit() {
  while end=$(about EndTime:) || end=$(($(date +%s) + margin + 10)); do
    case $end in '' | *[!0-9]*) return ;; esac
    left=$((end - $(date +%s) - margin))
    if [ $left -gt 0 ]; then sleep $left; continue; fi
    [ "$(about State:)" = RUNNING ] && note stop=timeout && run_again resume
    return
  done
}

# On most sites no other process has had this TERM. It goes on first, since squeue can be slow.
on_term() {
  kill -s CONT 0 # a paused job
  [ -z "$child" ] || noted signal=TERM || kill -s TERM "$child" 2>/dev/null
  ask_why
}

# Only Slurm knows why it sends TERM, and without accounting it soon forgets.
ask_why() {
  [ -z "$stopped" ] || return
  read_state
  case $state in "" | RUNNING) return ;; esac
  stopped=1 word=CANCELLED
  [ "$restarts" = "$restart" ] || word=REQUEUED
  case $reason in TimeLimit) word=TIMEOUT ;; NodeDown) word=NODE_FAIL ;; esac
  case $preempted in [1-9]*) word=PREEMPTED ;; esac
  note "slurm=$word"
  ! noted KILL "$cancelled" || kill -s KILL 0
  case $word in TIMEOUT | PREEMPTED)
    [ "$resumes" -le 0 ] || [ "$restarts" != "$restart" ] || run_again resume ;;
  esac
}

# A command that traps TERM can exit 0 before the signal reaches this script. CONT goes out first.
after_run() {
  end_helpers
  [ -z "$woken" ] || ask_why
  [ -z "$stopped" ] || [ "$code" != 0 ] || code=143
}

may_requeue() {
  read_state
  # With GraceTime, preemption begins with a TERM for srun's tasks alone, while the job runs on.
  case $preempted in [1-9]*) note slurm=PREEMPTED; kind=resume ;; esac
  [ "$state" = RUNNING ] # a requeue would revive a job that has just been cancelled
}

requeue() {
  for _ in 1 2 3; do slurm scontrol requeue "$me" && requeued=1 && return; sleep 2; done
  return 1
}
