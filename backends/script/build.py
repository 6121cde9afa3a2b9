"""The run script. Call it as `sh SCRIPT [ATTEMPT]`.

It claims its attempt, runs the command, and records the outcome in the attempt's `status`. It exits
0 only for a success. The usual path starts no program but `mkdir` and the command itself, since
each one adds to the gap between jobs.
"""

from collections.abc import Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends import shell
from jobterm.backends.script.command import command_lines
from jobterm.backends.script.description import describe
from jobterm.core.job import Job
from jobterm.core.resolve import expand_home, filled, known_values, work_dir

ALREADY_CLAIMED = 97
_PASSED_ON = ("TERM", "INT", "HUP", "QUIT", "USR1", "USR2")


class ScriptOptions(NamedTuple):
    login: bool = False  # start from the login environment
    env_file: str = ""  # `shell.exports` lines to source
    devices: str | None = None  # CUDA_VISIBLE_DEVICES; None leaves it to the scheduler
    timestamps: bool = True  # False where a runner is watching, and knows the times
    pass_term: bool = True  # False where the scheduler sends TERM to every process itself
    watchdog: bool = False  # enforce `time` and `warn` here, where nothing else will
    revive: Sequence[str] = ()  # run at the end if the script's parent has died


def run_script(job: Job, options: ScriptOptions) -> str:
    sections = [
        _preamble(job, options),
        _claim(job, options),
        _signals(job, options),
        _log(job),
        f"(\ntrap - INT QUIT\n{command_lines(job, options.env_file, options.devices)}) &\nchild=$!",
        _watchdog(job) if options.watchdog and job.spec.time else "",
        _WAIT,
        _verdict(job),
        _ending(options),
    ]
    return "\n".join(section for section in sections if section) + "\n"


def _preamble(job: Job, options: ScriptOptions) -> str:
    # Dash drops exported functions such as `module`, and starts `cmd &` deaf to SIGINT.
    wanted = '[ -z "$jobterm_login" ]' if options.login else '[ -z "$BASH_VERSION" ]'
    again = 'jobterm_login=1 exec bash -l "$0" "$@"' if options.login else 'exec bash "$0" "$@"'
    return f"""#!/bin/sh
# jobterm job {job.id}
if {wanted} && command -v bash >/dev/null; then {again}; fi
unset jobterm_login
JOBTERM_ATTEMPT=${{1:-{job.attempt.number}}}
jobterm_run={quote(job.run_dir)}
jobterm_here=$jobterm_run/attempt-$JOBTERM_ATTEMPT"""


def _claim(job: Job, options: ScriptOptions) -> str:
    lines = f"""[ -d "$jobterm_run" ] || (umask 077; mkdir -p "$jobterm_run") || exit 1
mkdir "$jobterm_here" 2>/dev/null || {{
  [ ! -d "$jobterm_here" ] || exit {ALREADY_CLAIMED}
  echo "jobterm: cannot create $jobterm_here" >&2; exit 1
}}
note() {{ printf '%s\\n' "$@" 2>/dev/null >>"$jobterm_here/status"; }}
{{ read -r jobterm_boot </proc/sys/kernel/random/boot_id; }} 2>/dev/null
note "pid=$$" "host=${{HOSTNAME:-$(uname -n)}}" "boot=$jobterm_boot" token={job.attempt.token}
printf '%s' {quote(describe(job))} >"$jobterm_run/job.toml\""""
    if options.timestamps:
        lines += '\nnote "started=$(date +%s)"'
    if job.place.frozen:
        source = quote(job.place.frozen)
        for kind in ("commit", "diff"):
            lines += f'\n[ ! -s {source}.{kind} ] || cp {source}.{kind} "$jobterm_run/git.{kind}"'
    return lines


def _signals(job: Job, options: ScriptOptions) -> str:
    warning = job.spec.warn.signal if job.spec.warn else ""
    lines = [
        "child= timer= stopped= warned=",
        'pass() { interrupted=1; [ -z "$child" ] || kill -s "$1" "$child" 2>/dev/null; }',
    ]
    for name in dict.fromkeys(filter(None, (*_PASSED_ON, warning))):
        action = f"pass {name}" if name != "TERM" or options.pass_term else "interrupted=1"
        if name == warning:
            action = f"warned=1; note warned=1; pass {name}"
        elif name == "TERM":
            action = f"stopped=1; note signal=TERM; {action}"
        lines.append(f"trap '{action}' {name}")
    return "\n".join(lines)


def lasting_word(job: Job, template: str) -> str:
    """A shell word for a path from a job key, outside any frozen copy."""
    path = expand_home(template, job.place.home)
    absolute = filled(job, path).startswith("/")
    folder = "" if absolute else quote(work_dir(job, lasting=True) + "/")
    return folder + shell.word(path, known_values(job))


def _log(job: Job) -> str:
    if not job.spec.log:
        return 'exec </dev/null >>"$jobterm_here/log" 2>&1'
    return f"""jobterm_log={lasting_word(job, job.spec.log)}
mkdir -p "${{jobterm_log%/*}}/" 2>/dev/null
[ ! -f "$jobterm_log" ] || mv -f "$jobterm_log" "$jobterm_log.$((JOBTERM_ATTEMPT - 1))"
true 2>/dev/null >>"$jobterm_log" || {{ note problem=log exit=1; exit 1; }}
exec </dev/null >>"$jobterm_log" 2>&1"""


def _watchdog(job: Job) -> str:
    limit, warn = job.spec.time or 0, job.spec.warn
    notice = min(warn.before, limit) if warn else 0
    warning = f"nap {limit - notice:.0f}; kill -s {warn.signal} $$; " if warn else ""
    mark = f"JOBTERM__TOKEN={job.attempt.token}"
    return f"""everyone() {{ echo $child; grep -lzxF {mark} /proc/[0-9]*/environ | cut -d/ -f3; }}
(
  trap '' INT HUP USR1 USR2; trap 'kill $!; exit' TERM
  nap() {{ sleep "$1" & wait $!; }}
  {warning}nap {max(1, notice if warn else limit):.0f}
  trap '' TERM
  note stop=timeout
  kill -s TERM $(everyone | sort -u)
  for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 1; [ "$(everyone)" != $child ] || break; done
  kill -s KILL $(everyone | sed 1d) $(kill -0 $$ && echo $child)
) >/dev/null 2>&1 &
timer=$!"""


# A trapped signal makes `wait` return early, so it is asked again.
_WAIT = """[ -z "$stopped" ] || pass TERM
while :; do
  interrupted=
  wait $child 2>/dev/null; code=$?
  [ -n "$interrupted" ] && [ $code -gt 128 ] || break
  kill -0 $child 2>/dev/null || { wait $child 2>/dev/null; last=$?; [ $last = 127 ] || code=$last; break; }
done
child=
[ -z "$timer" ] || kill $timer 2>/dev/null
verdict=$code"""  # noqa: E501


def _verdict(job: Job) -> str:
    lines = []
    if job.spec.creates:
        lasting = lasting_word(job, job.spec.creates)
        if job.place.frozen:  # a result saved by rename replaces the link to the project
            own = shell.word(job.spec.creates, known_values(job))
            lines.append(
                f"[ $code != 0 ] || [ -e {lasting} ] || "
                f"(cd {quote(work_dir(job))} && cp -pR -- {own} {lasting}) 2>/dev/null"
            )
        lines.append(
            f"[ $code != 0 ] || [ -e {lasting} ] || {{ note problem=creates; verdict=1; }}"
        )
    if job.spec.warn:
        # Saving a checkpoint and leaving, as the warning asks, is not finishing.
        unproven = job.spec.auto_resume and not job.spec.creates
        unfinished = "" if unproven else " || [ $verdict = 0 ]"
        lines.append(f'[ -z "$warned" ]{unfinished} || note stop=timeout')
    lines.append(
        "[ $verdict != 0 ] || { while read -r line; do case $line in stop=*|signal=*) verdict=143;; "
        'esac; done <"$jobterm_here/status"; } 2>/dev/null'
    )
    return "\n".join(lines)


def _ending(options: ScriptOptions) -> str:
    ended = '"ended=$(date +%s)" ' if options.timestamps else ""
    lines = [f'note {ended}"exit=$code"']
    if options.revive:
        lines += [
            "{ read -r _ _ _ parent _ </proc/$$/stat; } 2>/dev/null || parent=$(ps -o ppid= -p $$)",
            "if [ $parent != $PPID ] || [ $PPID = 1 ]; then",
            f"  {join(options.revive)} >/dev/null 2>&1 &\nfi",
        ]
    return "\n".join([*lines, "exit $verdict"])
