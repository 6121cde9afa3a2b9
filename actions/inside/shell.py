"""A terminal inside a job: a running one, or a new one that lasts as long as the terminal does."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from jobterm.actions.apply import catch_up_with
from jobterm.actions.control import cancel
from jobterm.actions.launch.launch import launch
from jobterm.actions.launch.request import Request, from_command
from jobterm.actions.lookup import job_of
from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.logs import read, usual_log
from jobterm.actions.view.wait_reasons import is_momentary
from jobterm.actions.wait import is_stuck
from jobterm.backends.base import capabilities
from jobterm.backends.entering import scripts
from jobterm.backends.project.request import Tell
from jobterm.backends.script.status import parse_status
from jobterm.core import clock
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files.keys import Keys
from jobterm.core.files.steps import Overrides
from jobterm.core.job import ADOPTED, ENDED, HERE, LIVE, WAITING, Job
from jobterm.core.resolve import attempt_dir
from jobterm.core.rows import Row
from jobterm.core.spans import Span
from jobterm.runner.context import Context, Progress

_ONE_JOB_ONLY = ("sweep", "sweep_from", "samples", "pack", "nodes", "tasks", "hosts")
_ENDING_PATIENCE = 5.0


def command_on_node(context: Context, job: Job, script: str, *, terminal: bool) -> list[str]:
    """Return a command that runs a script where a running job is, with this process's streams."""
    if job.state != "running":
        fix = "`jobterm unpause` it first" if job.state == "paused" else "it must be running"
        raise BadInput(f"job {job.ref} is {job.state}: {fix}")
    if not (context.reaches(job) or job.machine == ADOPTED):
        raise BadInput(f"job {job.ref} was launched on {job.machine_name}: run this there")
    if capabilities(job.site).allocates:
        script = context.queue_backend(job.site).on_node(job, script, terminal=terminal)
    return context.transport(job.remote).attached(script, terminal=terminal)


def enter(context: Context, row: Row, command: Sequence[str], *, holding: bool = False) -> int:
    """Run a command, or else a shell, inside a job. For an ended one, that is its folder."""
    job, terminal = job_of(context, row), os.isatty(0) and os.isatty(1)
    if job.state in ENDED:
        script = scripts.in_folder(job, command)
        return in_foreground(context.transport(job.remote).attached(script, terminal=terminal))
    script = scripts.inside(_with_its_container(context, job), command, holding=holding)
    return in_foreground(command_on_node(context, job, script, terminal=terminal))


def _with_its_container(context: Context, job: Job) -> Job:
    """Read which container a job has just started, as the store hears of that a moment later."""
    if job.attempt.container or not job.spec.container:
        return job
    notes = read(context, job.site, Span(f"{attempt_dir(job)}/status", 0, 1 << 16))
    status = parse_status(os.fsdecode(notes.data)) if notes else {}
    return job.with_attempt(container=status.get("container", ""))


def new_shell(
    context: Context, keys: Keys, command: Sequence[str], tell: Tell, on_progress: Progress
) -> int:
    if key := next((key for key in _ONE_JOB_ONLY if key in keys), None):
        raise BadInput(f"a shell is one process on one node: drop --{key.replace('_', '-')}")
    overrides = Overrides({"name": "shell", **keys, "retries": 0, "auto_resume": 0})
    request = Request(from_command(scripts.hold_command()), overrides)
    launched = launch(context, request, on_progress)
    for line in launched.notes:
        tell(f"note: {line}")
    if launched.refusals:
        raise ActionFailed(launched.refusals[0])
    with held(context, launched.ids[0], tell) as row:
        return enter(context, row, command, holding=True)


@contextmanager
def held(context: Context, job_id: int, tell: Tell) -> Iterator[Row]:
    """Yield a job of `hold_command` once it is ready, and see that it does not outlast this."""
    view = JobView(context)
    try:
        row = _ready(view, job_id, tell)
        where = row.host or row.remote
        gpus = f", GPU {','.join(map(str, row.gpu_ids))}" if row.gpu_ids else ""
        tell(f"This is job {job_id}, on {where}{gpus}.")
        yield row
        began = clock.monotonic()
        for row in _looks(view, job_id):
            if row.state in ENDED or clock.monotonic() - began > _ENDING_PATIENCE:
                break
    finally:
        with suppress(ActionFailed):  # cut off from its terminal, it ends by itself
            if live := [row for row in view.rows_of([job_id]) if row.state in LIVE]:
                cancel(context, live)


def _ready(view: JobView, job_id: int, tell: Tell) -> Row:
    looks, told = _looks(view, job_id), set[str]()
    while (row := next(looks)).state in LIVE and not is_stuck(row):
        if row.state == "running":
            log = read(view.context, row.site, Span(usual_log(row).path, 0, 1 << 12, tail=True))
            if log and scripts.READY in log.data:
                return row
        elif row.state in WAITING and row.reason not in told and not is_momentary(row):
            told.add(row.reason)
            tell(f"Waiting: {row.reason or 'queued'}")
    raise ActionFailed(f"job {job_id} is {row.state}: {row.reason}. See `jobterm logs {job_id}`")


def _looks(view: JobView, job_id: int) -> Iterator[Row]:
    """Yield the job as it is, for ever. Its site is asked often at first, as someone is waiting."""
    began = clock.monotonic()
    while True:
        catch_up_with(view.context, view.rows_of([job_id]))
        [row] = view.rows_of([job_id])
        yield row
        waited = clock.monotonic() - began
        time.sleep(0.05 if row.site == HERE else min(0.3 + waited / 4, 20))


def in_foreground(argv: Sequence[str], environment: dict[str, str] | None = None) -> int:
    """Run a command on this terminal, leaving Ctrl-C to it."""
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        child = subprocess.Popen(argv, env=environment)
        try:
            code = child.wait()
        finally:
            child.send_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGINT, usual)
    return code if code >= 0 else 128 - code
