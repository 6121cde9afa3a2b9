"""The parts of the run script that pass signals on, keep the time limit and wait for the end."""

from shlex import quote

from jobterm.backends.script import creates
from jobterm.backends.script.library import functions
from jobterm.backends.script.options import ScriptOptions
from jobterm.core.job import Job

_PASSED_ON = ("TERM", "INT", "HUP", "QUIT", "USR1", "USR2")
_TO_COMMAND = '[ -z "$_child" ] || kill -s "$1" $(listeners "$1") 2>/dev/null'
_TO_RANKS = 'echo "$1" >>"$jobterm_here/orders"'
_ON_TERM = {
    "script": "_interrupted=1; stop_command",
    "everyone": "_interrupted=1",
    "either": '_interrupted=1; [ -z "$_relay" ] || kill -s URG $_relay 2>/dev/null',
}
FIRST_SAMPLE, SAMPLE_EVERY = 5, 30
_LONGEST_SAVE = 600  # seconds; when a scheduler itself ends a job, its own KILL comes sooner


def traps(job: Job, options: ScriptOptions, *, to_ranks: bool) -> str:
    warning = job.spec.warn.signal if job.spec.warn else ""
    lines = [
        "_child= _helpers= _relay= _stopped= _warned= _failed_rank= jobterm_port=",
        functions("listeners", options),
        'stop_command() { [ -z "$_child" ] || kill -s TERM $_child 2>/dev/null; }',
        f"pass() {{ _interrupted=1; {_TO_RANKS if to_ranks else _TO_COMMAND}; }}",
    ]
    for name in dict.fromkeys(filter(None, (*_PASSED_ON, warning))):
        action = f"pass {name}"
        if name == warning:
            action = f"_warned=1; note warned=1; pass {name}"
        elif name == "TERM":
            action = f"_stopped=1; note signal=TERM; {_ON_TERM[options.term_reaches]}"
        lines.append(f"trap '{action}' {name}")
    return "\n".join(lines)


def term_relay(options: ScriptOptions) -> str:
    return f"""{functions("relay", options)}{options.relay_filter}\
(trap '' INT HUP QUIT USR1 USR2; relay_term) >/dev/null 2>&1 &
_relay=$! _helpers="$_helpers $!\""""


def watchdog(job: Job, options: ScriptOptions) -> str:
    """Write the shell helper that enforces `time` and `warn`.

    It sleeps in slices, so that time spent stopped along with the job hardly counts. The first is
    short: the TERM of a job that ends at once can come before the trap is set.
    """
    limit, warn = job.spec.time or 0, job.spec.warn
    notice = min(warn.before, limit) if warn else 0
    warning = f"nap {limit - notice:.0f}; kill -s {warn.signal} $_self; " if warn else ""
    tasks_first = f"stop_tasks $_child {options.grace}; " if job.spec.tasks else ""
    return f"""(
  trap '' INT HUP USR1 USR2; trap 'kill $!; exit' TERM
  nap() {{
    left=$1 most=1
    while [ $left -gt 0 ]; do
      slice=$((left > most ? most : left)); left=$((left - slice)) most=10
      sleep $slice & wait $!
      kill -0 $_self || [ -n "$(job_processes $jobterm_token)" ] || exit
    done
  }}
  {warning}nap {max(1, notice if warn else limit):.0f}
  trap '' TERM
  if grep -qs ^finished= "$jobterm_here/status"; then note swept=1; else note stop=timeout; fi
  {tasks_first}end_processes TERM {options.grace} $jobterm_token $_self $_child
) >/dev/null 2>&1 &
_helpers="$_helpers $!"; note timer=$!"""


def sampler(job: Job, options: ScriptOptions) -> str:
    """A helper that notes what the job uses. Like the watchdog, it first sleeps only briefly."""
    granted = "${CUDA_VISIBLE_DEVICES-}" if job.spec.gpu_count else ""
    devices = quote(options.devices) if options.devices is not None else f'"{granted}"'
    return f"""{functions("sample", options)}[ $JOBTERM_NODE_RANK != 0 ] || {{ (
  trap '' INT HUP USR1 USR2; trap 'kill $!; exit' TERM
  sleep 1 & wait $!
  pause={FIRST_SAMPLE - 1}
  while kill -0 $_child; do
    sleep $pause & wait $!
    sample $jobterm_token $_self $_child {devices} >>"$jobterm_run/attempt-$JOBTERM_ATTEMPT/usage"
    pause={SAMPLE_EVERY}
  done
) >/dev/null 2>&1 &
_helpers="$_helpers $!"; }}"""


# A trapped signal makes `wait` return early, so it is asked again. Bash answers -1 when the signal
# and the child's end come together.
WAIT = """[ -z "$_stopped" ] || stop_command
while :; do
  _interrupted=
  wait $_child 2>/dev/null; code=$?
  [ $code -ge 0 ] || code=143
  [ -n "$_interrupted" ] && [ $code -gt 128 ] || break
  kill -0 $_child 2>/dev/null && continue
  wait $_child 2>/dev/null; last=$?
  [ $last = 127 ] || [ $last -lt 0 ] || code=$last
  break
done
_child="""

# A scheduler kills what is left when the script ends, and a shell dies while its child saves.
AWAIT_SAVING = f"""if [ -n "$_stopped" ] || grep -Eqs '^stop=(timeout|peer)' "$jobterm_here/status"
then end_processes CONT {_LONGEST_SAVE} $jobterm_token $_self; fi"""


def sweep_up(job: Job, options: ScriptOptions) -> str:
    """Write the shell that waits for what the command left running, or ends it after a failure.

    A CPU job that succeeded may leave a daemon behind; nothing else may leave anything. Once the
    command has `finished`, the time limit only ends what it left running.
    """
    token = "$jobterm_token" if job.spec.gpu_count else "none"  # only a token finds a daemon
    proof = f"{creates.keep(job)} && {creates.made(job)}"
    proof = proof if job.spec.creates and not options.rank else ":"
    warning = job.spec.warn.signal if job.spec.warn else ""
    deafen = f"; trap : {warning}" if warning not in ("", "TERM") else ""
    return f"""told=
while [ $code = 0 ] && ! grep -Eqs '^(stop|signal)=' "$jobterm_here/status"; do
  set -- $(job_processes {token} $_self)
  [ $# != 0 ] || break
  if [ -z "$told" ]; then
    if {proof}; then note finished=1{deafen}; fi
    note "programs=$(for pid do cat /proc/$pid/comm; done 2>/dev/null | tr '\\n' /)" "lingering=$1"
  fi
  told=1
  sleep 2 & wait $!
done
if grep -qs '^stop=' "$jobterm_here/status"; then
  end_processes CONT {options.grace} $jobterm_token $_self
elif [ $code != 0 ] || [ -n "$_stopped" ]; then
  end_processes TERM {options.grace} $jobterm_token $_self
fi"""
