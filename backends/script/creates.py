"""The `creates` key: a job must write that path, and only a successful job's work counts there.

The run script compares the path before and after the command. What an unsuccessful attempt wrote
stays in place, and is recorded in jobterm's folder on that machine, where `clean` leaves it.
"""

import os
import zlib
from shlex import quote

from jobterm.backends import shell
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.paths import persistent_word
from jobterm.backends.script.resuming import last_fresh
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job
from jobterm.core.resolve import is_inside, known_values, persistent_path, work_dir

WAS_STOPPED = "grep -Eqs '^(stop|signal)=' \"$jobterm_here/status\""
_BEFORE = '"$jobterm_here/creates-before"'
_IN_COPY = '"$jobterm_here/creates-before-copy" "$jobterm_first-copy"'


def record_name(job: Job) -> str:
    """The record of the job's `creates`, as a path from `place.root`."""
    return record_for(persistent_path(job, job.spec.creates))


def record_for(result: str) -> str:
    path = os.fsencode(result)
    # Not hashlib, which would load OpenSSL into `run` and the runner.
    return f"unfinished/{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"


def record_path(job: Job) -> str:
    return f"{job.place.root}/{record_name(job)}"


def before_command(job: Job, options: ScriptOptions) -> str:
    if not job.spec.creates:
        return ""
    rank = "-rank$JOBTERM_NODE_RANK" if options.rank else ""
    lines = [
        f"{shell_file('creates')}{shell_file('result') if job.place.frozen else ''}"
        f"jobterm_result={persistent_word(job, job.spec.creates)}",
        f"jobterm_record={options.carried_record or quote(record_path(job))}",
        f"jobterm_skip={2 if options.carried_record else 1}",
        f"jobterm_first=$jobterm_run/.creates-before-{last_fresh(job)}{rank}",
    ]
    if job.place.frozen:
        lines.append(f"unlinked {_in_copy(job)} note_before {_IN_COPY}")
    if not (options.rank and options.rank.conducted):
        lines.append(f'note_before {_BEFORE} "$jobterm_first"')
        lines.append(f'[ "$JOBTERM_NODE_RANK" != 0 ] || open_record {_BEFORE}')
    return "\n".join(lines)


def made(job: Job) -> str:
    """A shell test of whether the job has written its result. Its own log is none."""
    log, result = persistent_path(job, job.spec.log), persistent_path(job, job.spec.creates)
    holds_log = job.spec.log and log != result and is_inside(log, result)
    name = shell.word(os.path.basename(job.spec.log), known_values(job)) if holds_log else ""
    return f'was_made {_BEFORE} "$jobterm_first" {name}'


def keep(job: Job) -> str:
    """A shell command that brings the result out of a frozen copy, unless a crash left it there."""
    if not job.place.frozen:
        return ":"
    copying = f"keep_result {_in_copy(job)} {persistent_word(job, job.spec.creates)}"
    return f"{{ ! unlinked {_in_copy(job)} was_made {_IN_COPY} || {copying}; }}"


def _in_copy(job: Job) -> str:
    return f"{quote(work_dir(job))} {shell.word(job.spec.creates, known_values(job))}"


def verdict_lines(job: Job, options: ScriptOptions) -> list[str]:
    """Write the shell that keeps the result, and fails a job that did not make it.

    Any one rank may be the one that makes the file, so a rank only says whether it is made.
    """
    lines = [f"[ $code != 0 ] || {keep(job)} || {{ note problem=result; verdict=1; }}"]
    if options.rank and options.rank.conducted:
        return lines
    old = "! has_files || note untouched=1"
    if options.rank:
        return [*lines, f"if {made(job)}; then note created=1; else {old}; fi"]
    failure = f"{{ {old}; note problem=creates; verdict=1; }}"
    return [*lines, f"[ $code != 0 ] || {made(job)} || {failure}"]


def after_verdict(job: Job, options: ScriptOptions) -> str:
    """Write the shell that clears the record of `creates` after a success, or else closes it.

    The record stays open while some process of the attempt may still write.
    """
    spec = job.spec
    if not spec.creates or (options.rank and options.rank.conducted):
        return ""
    clear = 'rm -f "$jobterm_record" "$jobterm_record.open"'
    close = f'[ -n "$(job_processes $jobterm_token)" ] || record_since {_BEFORE}'
    if options.rank:
        clear = close = ":"  # only the verdict on all ranks settles it
    elif options.carried_record:  # a transfer can replace the record at home, but not remove it
        clear += '; true >"$jobterm_record"'
        close = f'record_since {_BEFORE}; [ -s "$jobterm_record" ] || rm -f "$jobterm_record"'
    lines = [
        f'if [ "$JOBTERM_NODE_RANK" != 0 ]; then :; elif [ $verdict = 0 ]; then {clear}; else',
        f"{shell_file('processes')}{close}\nfi",
    ]
    if not (spec.checkpoint or spec.resume_args or spec.resume_env or spec.auto_resume):
        # After a crash such a job starts over, so it has to write its result again.
        beside = ' "$jobterm_first"-*copy' if job.place.frozen else ""
        lines.append(f'[ $verdict = 0 ] || {WAS_STOPPED} || rm -f "$jobterm_first"{beside}')
    return "\n".join(lines)
