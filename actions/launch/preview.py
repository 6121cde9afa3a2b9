"""A dry run: each command, what would become of it, and what a scheduler would be sent."""

import math
from collections.abc import Iterator

from jobterm.actions.edit import with_changes
from jobterm.actions.launch.prepare import Prepared
from jobterm.actions.view.wait_reasons import WaitReasons
from jobterm.backends.base import Submission, capabilities
from jobterm.backends.registry import site_title
from jobterm.core.conditions import waiting_for
from jobterm.core.job import HERE, WAITING, Job, Site, machine_title
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import plan
from jobterm.core.pools import bound
from jobterm.core.resolve import filled, shown_command, work_dir
from jobterm.core.rows import Row, condition_sets, row_of
from jobterm.core.secrets import masked_text
from jobterm.core.sending import alone
from jobterm.core.units import short_duration
from jobterm.runner import gpus
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table, peers_of

_SOON, _PARTITIONS_TRIED = 60, 12


def planned_rows(context: Context, prepared: Prepared) -> list[Row]:
    """Return the new jobs' rows, each with what the plan would do with it now as its `reason`."""
    new = {job.id: row_of(job) for job in prepared.jobs}
    jobs, table = {job.id: job for job in prepared.jobs}, live_table(context)
    table.load(other for job in prepared.jobs for other in job.after_ids)
    wants_gpus = any(row.gpus and row.site == HERE for row in new.values())
    machine = gpus.this_machine(context, 0) if wants_gpus else gpus.last_seen(context)
    facts = WaitReasons(context).facts({"": machine}, ())

    def unmet(row: Row, name: str) -> str:
        if row.id not in jobs:
            return facts.unmet_condition(row, name)
        return waiting_for(condition_sets(jobs[row.id])[name], row.created)

    order, at_launch = Order({**table.rows, **new}), facts._replace(unmet_condition=unmet)
    sites: dict[int, Site] = {}
    if any(row.pool for row in new.values()):
        from jobterm.actions.launch.pools import with_members
        from jobterm.core.policy.pools import first_sites

        at_launch = with_members(context, at_launch, order, prepared.jobs)
        sites = first_sites(order, at_launch)
        new |= {key: row_of(bound(jobs[key], sites[key])) for key in sites.keys() & new.keys()}
    decided = plan(order, at_launch)
    reasons = dict(decided.reasons)
    for start in decided.starts:
        on = f" on GPU {','.join(map(str, start.gpu_ids))}" if start.gpu_ids else ""
        member = f" on {machine_title(sites[start.id].remote)}" if start.id in sites else ""
        reasons[start.id] = f"would start now{member}{',' * bool(member and on)}{on}"
    return [
        row._replace(reason=row.reason or _reason(row, reasons.get(row.id, "")))
        for row in new.values()
    ]


def _reason(row: Row, planned: str) -> str:
    if (
        row.site == HERE
        or (row.pool and not capabilities(row.site).own_queue)
        or planned.startswith("after ")
    ):
        return planned
    return f"would be queued with {site_title(row.site)}"


def dry_run_lines(context: Context, prepared: Prepared, *, wrapper: bool = False) -> Iterator[str]:
    rows = planned_rows(context, prepared)
    placed = [bound(job, row.site) for job, row in zip(prepared.jobs, rows, strict=True)]
    told = [(job, _fate(row)) for job, row in zip(placed, rows, strict=True)]
    told += [
        (job, f"not queued: already {row.state} as job {row.id}")
        for job, row in prepared.duplicates
    ]
    folder = ""
    for job, fate in sorted(told, key=lambda pair: pair[0].step):
        if folder != (folder := _folder_line(job)):
            yield folder
        yield f"step {job.step}  {job.label}  ({fate})"
        yield from (f"    {masked_text(line)}" for line in filled(job, job.spec.setup).splitlines())
        yield f"    {masked_text(shown_command(job))}"
    waiting = [job for job in placed if job.state in WAITING]
    for site in dict.fromkeys(job.site for job in waiting):
        jobs = [job for job in waiting if job.site == site]
        yield from (f"\n{line}" for line in expected_start(context, jobs[0], jobs[0].label))
        peers = peers_of(context, live_table(context).rows, jobs)
        if scripts := context.backend(site).preview(Submission(jobs, peers, with_wrapper=wrapper)):
            yield f"\n{scripts.rstrip()}"


def expected_start(context: Context, job: Job, name: str) -> Iterator[str]:
    """Say when its scheduler would start a job, and in which partition it would sooner."""
    if not capabilities(job.site).own_queue or job.spec.script or job.spec.pack:
        return
    backend = context.queue_backend(job.site)
    [wait] = backend.expected_waits([alone(job)])
    if wait is None:
        return
    if math.isinf(wait) and (why := backend.objection(alone(job))):
        line = f"{site_title(job.site)} would not take {name} now ({why})"
    else:
        line = f"{site_title(job.site)} would start {name} {_when(wait)}"
    names = backend.choices().get("partition", ())[:_PARTITIONS_TRIED] if wait > _SOON else ()
    others = [alone(with_changes(job, {"partition": name}, {})) for name in names]
    waits = backend.expected_waits(others) if others else ()
    pairs = zip(waits, names, strict=True)
    if sooner := [(each, name) for each, name in pairs if each is not None and each + _SOON < wait]:
        line += f", and with --partition {min(sooner)[1]} {_when(min(sooner)[0])}"
    yield f"{line}."


def _when(wait: float) -> str:
    if math.isinf(wait):
        return "at no time that it can tell"
    return f"in about {short_duration(wait)}" if wait > _SOON else "now"


def _fate(row: Row) -> str:
    return f"skipped: {row.reason}" if row.state == "skipped" else row.reason


def _folder_line(job: Job) -> str:
    there = f" on {job.remote}" if job.remote else ""
    copy = "a frozen copy of " if job.place.frozen else ""
    return f"In {copy}{work_dir(job, persistent=True)}{there}:"
