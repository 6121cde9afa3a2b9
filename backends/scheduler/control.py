"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Mapping, Sequence
from functools import partial
from shlex import quote
from typing import Any

from jobterm.backends.base import Control
from jobterm.backends.scheduler import format1, ledger, polling
from jobterm.backends.scheduler.commands import Command, Controller
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.keys import cannot_edit, editable_keys
from jobterm.backends.scheduler.layout import by_folder, has_run_script
from jobterm.backends.scheduler.records import unless_adopted
from jobterm.core import clock
from jobterm.core.job import ACTIVE, WAITING, Job
from jobterm.core.units import short_duration

_TIMEOUT = 180


def give_order(dialect: Dialect, jobs: Sequence[Job], order: Control) -> dict[str, str]:
    """Give an order to many jobs at once. Returns why it failed, by ref, for those it did."""
    if why := dialect.controller.cannot.get(order.verb):
        return {job.ref: why for job in jobs}
    jobs, unclear = ledger.locate(dialect, jobs)
    try_again = f"{ledger.unanswered(dialect)}; try again in a moment"
    failures = {job.ref: try_again for job in unclear if order.verb != "reorder"}
    if not jobs:
        return failures
    controller = dialect.controller(dialect.session, partial(polling.look, dialect), jobs, order)
    for job in controller.submitted:
        if why := _obstacle(dialect, controller, job):
            failures[job.ref] = why
    due = [j for j in controller.submitted if j.ref in controller.live and j.ref not in failures]
    commands, files = controller.commands(due), dict[str, str]()
    if order.verb == "cancel":
        commands = _leave_signals([j for j in due if _may_run(controller, j)]) + commands
    elif order.verb == "edit":
        commands, files = _with_new_scripts(controller, due, commands)
    failures |= _run(dialect, controller, commands, files)
    return failures | dict(controller.follow_up([job for job in due if job.ref not in failures]))


def cancel_superseded(dialect: Dialect, earlier: Sequence[Job]) -> None:
    """End earlier submissions that the scheduler still has, or a resumed job would run twice."""
    if earlier and dialect.may_miss_jobs:
        listing = polling.look(dialect, earlier)
        give_order(dialect, [job for job in earlier if listing.live(job)], Control("cancel"))


def _obstacle(dialect: Dialect, controller: Controller[Any], job: Job) -> str:
    """Say why the order cannot be given to a job, if it cannot."""
    verb, changed = controller.order.verb, controller.order.changed
    if verb == "reorder" and job.ref not in changed:
        return ""
    if why := controller.listing.out_of_reach(job):
        return str(why)
    if (live := controller.live.get(job.ref)) is None:
        if not job.id:
            return f"it is not among your live {dialect.title} jobs"
        return "" if verb == "cancel" else f"it is not in {dialect.title}'s queue"
    if verb == "edit" and live.state in ACTIVE and not job.id and list(changed) == ["time"]:
        if not controller.limits_running_jobs:
            return f"it has started, and {dialect.title} keeps the limit that it started with"
        ran = clock.now() - (job.attempt.started or clock.now())
        if job.spec.time and job.spec.time <= ran:
            return f"it has run for {short_duration(ran)}: give a longer --time, or cancel it"
    elif verb in ("hold", "release", "edit", "reorder") and live.state not in WAITING:
        return "it has already started"
    if verb in ("signal", "pause", "unpause") and live.state not in ACTIVE:
        return "it is not running yet"
    if verb == "edit":
        editable = controller.editable(job, editable_keys(job, dialect.keys))
        return cannot_edit(job, set(changed) - editable, dialect.title)
    return controller.obstacle(job)


def _may_run(controller: Controller[Any], job: Job) -> bool:
    return job.state in ACTIVE or controller.live[job.ref].state in ACTIVE


def _leave_signals(jobs: Sequence[Job]) -> list[Command]:
    """Tell each job's starter that the coming signal is a cancel, and which one the job gets."""
    lines = [
        f"echo {quote(job.attempt.stop_signal or 'TERM')} >{quote(format1.cancel_path(job))}"
        for job in jobs
        if has_run_script(job)
    ]
    return [Command("\n".join(lines))] if lines else []


def _with_new_scripts(
    controller: Controller[Any], jobs: Sequence[Job], commands: Sequence[Command]
) -> tuple[list[Command], dict[str, str]]:
    """Send each new run script beside the old one, to replace it if the scheduler agrees."""
    paths = {job.ref: format1.script_path(job) for job in jobs if has_run_script(job)}
    files = {f"{paths[j.ref]}.new": controller.job_script(j) for j in jobs if j.ref in paths}
    commanded = {job.ref for command in commands for job in command.jobs}
    rest = (Command(":", [job]) for job in jobs if job.ref not in commanded)
    joined = []
    for line, own in (*commands, *rest):
        renames = (f"mv -f {quote(p)}.new {quote(p)}" for j in own if (p := paths.get(j.ref)))
        joined.append(Command(" &&\n".join([f"{{ {line}\n}}", *renames]), own))
    return joined, files


def _run(
    dialect: Dialect,
    controller: Controller[Any],
    commands: Sequence[Command],
    files: Mapping[str, str],
) -> dict[str, str]:
    """Run the commands in one round trip, which outlives a cut connection once begun."""
    if not commands:
        return {}
    folders = by_folder(job for job in controller.submitted if job.id) if files else ()
    lines = [unless_adopted(controller.submitted), "trap '' HUP PIPE"]
    lines += (f"install_files {quote(each)} || exit 1" for each in folders)
    lines += (
        f'said=$({{ {command.line}\n}} 2>&1); section {number} $?; printf %s "$said"'
        for number, command in enumerate(commands)
    )
    purpose = f"reach {dialect.title}"
    answers = dialect.session.ask("\n".join(lines), purpose, files=files, timeout=_TIMEOUT)
    failures: dict[str, str] = {}
    for command, (title, said) in zip(commands, answers.items(), strict=True):
        for ref, why in controller.blame(command, not title.endswith(" 0"), said).items():
            failures.setdefault(ref, f"{dialect.title} says: {why}")
    return failures
