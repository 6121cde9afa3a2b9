"""`wait_for` as a shell test, for a cluster that waits with jobterm gone."""

from collections.abc import Sequence
from shlex import quote

from jobterm.core.job import Job
from jobterm.core.resolve import filled, persistent_path
from jobterm.core.spec import Condition
from jobterm.core.units import short_moment

# The function that a test calls, as `matches PATTERN FILE`.
MATCHES = r"""matches() {
  flavour=-P
  echo x | grep -qP x 2>/dev/null || flavour=-E
  [ -f "$2" ] && tr '\r' '\n' <"$2" | grep -aq $flavour -e "$1"
}
"""


def tests(job: Job) -> tuple[str, str]:
    """Build the batch's test, with paths from the queue file's folder, and the job's own."""
    from_the_top = job._replace(spec=job.spec._replace(cwd="")) if job.batch_wait_for else job
    return _any_of(from_the_top, job.batch_wait_for), _any_of(job, job.spec.wait_for)


def _any_of(job: Job, conditions: Sequence[Condition]) -> str:
    return " || ".join(_test(job, each) for each in conditions)


def _test(job: Job, condition: Condition) -> str:
    if condition.file:
        return f"[ -e {quote(persistent_path(job, condition.file))} ]"
    if not condition.log:
        return f'[ "$(date +%s)" -ge {condition.at:.0f} ]'
    log = quote(persistent_path(job, condition.log))
    found = f"matches {quote(filled(job, condition.matches))} {log}"
    return f"[ ! -e {log} ] || {found}" if condition.if_missing == "start" else found


def describe(job: Job, conditions: Sequence[Condition]) -> str:
    return "waiting for " + " or ".join(_named(job, each) for each in conditions)


def _named(job: Job, condition: Condition) -> str:
    if not condition.at:
        return filled(job, condition.file or f"'{condition.matches}' in {condition.log}")
    return short_moment(condition.at, job.created)


def refused_conditions(job: Job, scheduler: str) -> list[str]:
    problems = (_problem(each, scheduler) for each in (*job.batch_wait_for, *job.spec.wait_for))
    return [f"In `wait_for`, {each}, or launch with --skip-wait." for each in problems if each]


def _problem(condition: Condition, scheduler: str) -> str:
    if condition.gpu_free:
        return (
            f"`gpu_free` is for direct jobs, and {scheduler} waits for free GPUs by itself: "
            "remove it"
        )
    if condition.pid_exit:
        return f"`pid_exit` cannot be seen by {scheduler}: use `after` or `file`"
    if condition.finished:
        return (
            f"`finished` needs jobterm to read the log, and {scheduler} waits alone: use `matches`"
        )
    return ""
