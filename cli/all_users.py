"""Everyone's jobs in a scheduler, for `ls --all-users`."""

from collections.abc import Collection, Sequence

from jobterm.backends.base import capabilities
from jobterm.cli.call import Call
from jobterm.cli.job_json import job_object
from jobterm.cli.terminal import note, print_json, print_lines
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.job import Job, Site
from jobterm.core.rows import row_of
from jobterm.core.text import aligned, one_line
from jobterm.core.units import short_duration

_HEADINGS = ("ID", "USER", "NAME", "STATE", "PARTITION", "GPUS", "TIME", "NODE OR REASON")


def print_everyones_jobs(call: Call, sites: Sequence[Site], states: Collection[str]) -> None:
    queues = [call.context.queue_backend(site) for site in sites if capabilities(site).own_queue]
    if call.remotes and not queues:
        raise BadInput("it has no scheduler: `jobterm gpus --remote NAME` shows who uses its GPUs")
    if not queues or call.names_jobs:
        raise BadInput("--all-users lists a whole scheduler: name one with --remote, and no JOBS")
    found = [each for queue in queues for each in queue.everyones_jobs()]
    jobs = [(user, job) for user, job in found if not states or job.state in states]
    if call.args.json:
        print_json([job_object(row_of(job)) | {"user": user} for user, job in jobs])
    else:
        print_lines(aligned([_HEADINGS, *(_cells(user, job) for user, job in jobs)]))
    if len({user for user, _ in found}) < 2:  # the others' may be private
        note(*(line for queue in queues for line in queue.overview().hidden if "jobs" in line))


def _cells(user: str, job: Job) -> list[str]:
    started = job.attempt.started
    time = short_duration(clock.now() - started) if started else ""
    asked = job.spec.partition_on(job.backend), job.spec.gpu_count or ""
    cells = (job.ref, user, job.name[:40], job.state, *asked, time, job.attempt.host or job.reason)
    return [one_line(str(cell)) for cell in cells]
