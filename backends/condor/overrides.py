"""What is appended to a user's own submit file. Only keys that were set override it."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from jobterm.backends.condor import commands, syntax
from jobterm.backends.condor.commands import Commands
from jobterm.backends.condor.jobfiles import forwarded
from jobterm.backends.condor.layout import TIME
from jobterm.backends.condor.submitfile import stated
from jobterm.backends.scheduler.scripts import script_arguments, script_variables
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import persistent_path

_OVERTIME = f"JobStatus == 2 && time() - JobCurrentStartDate > {TIME}"


def overrides(job: Job, text: str, launching: Mapping[str, str], lock_weight: str) -> Commands:
    """List what is appended for the keys that were set. `$(name)` is the file's own value."""
    spec, given = job.spec, commands.passed_through(job)

    def own(name: str, default: str) -> str:
        return given.get(name) or f"$({name}:{default})"

    found = given | commands.resources(job)
    found["requirements"] = commands.guarded(own("requirements", "true"))
    if spec.lock:
        limits = f"{own('concurrency_limits', '')} {commands.lock(job, lock_weight)}"
        found["concurrency_limits"] = limits
    if spec.time:
        found[f"My.{TIME}"] = f"{spec.time:.0f}"
        found["periodic_remove"] = f"({own('periodic_remove', 'false')}) || ({_OVERTIME})"
    if spec.retries:
        found["max_retries"] = str(spec.retries)
    if spec.log and len(set(stated(text, "executable"))) > 1:
        raise BadInput(f"`log` cannot apply to {spec.script}, which queues several clusters.")
    if words := script_arguments(job):
        found["arguments"] = syntax.arguments(_carried(words))
    if variables := _variables(job, launching):
        found["environment"] = syntax.environment(_own_environment(job, text, given), variables)
    return found


def logs(jobs: Sequence[Job]) -> Commands:
    """Give each process a `log` of its own, looked up by its number."""
    if not jobs[0].spec.log:
        return {}
    paths = {
        f"jobterm_log_{job.task or 0}": syntax.literal(persistent_path(job, job.spec.log))
        for job in jobs
    }
    return paths | dict.fromkeys(("output", "error"), "$(jobterm_log_$(Process))")


def _variables(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    """Choose the variables to add. The queue shows them, so the shell's go only by name."""
    spec = job.spec
    if not (spec.env or spec.pass_env or spec.resume_env or job.params):
        return {}
    named = {
        name: value
        for name, value in forwarded(job, launching).items()
        if name.isidentifier() and any(fnmatchcase(name, glob) for glob in spec.pass_env)
    }
    variables = named | script_variables(job)
    _carried(list(variables.values()))
    return variables


def _carried(values: list[str]) -> list[str]:
    if not all(map(syntax.can_carry, values)):
        raise BadInput(
            "A submit file's arguments and environment cannot hold a line break: "
            "remove it, or run the program as a `command`."
        )
    return values


def _own_environment(job: Job, text: str, given: Commands) -> str:
    values = set(stated(text, "environment|env"))
    if len(values) > 1 and "environment" not in given:
        raise BadInput(
            f"{job.spec.script} sets `environment` more than once, so jobterm cannot add "
            "variables to it: set them in the file."
        )
    return given.get("environment") or (values.pop() if values else "")
