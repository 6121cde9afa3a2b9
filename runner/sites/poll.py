"""One round with a site: deliver what is owed, see what happened, and submit what is ready."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from jobterm.backends.base import Control, Poll, capabilities
from jobterm.backends.scheduler.session import WasAdopted
from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.core import clock, transitions
from jobterm.core.config import ssh_config_path
from jobterm.core.errors import ActionFailed, JobtermError
from jobterm.core.job import ACTIVE, ADOPTED, LIVE, WAITING, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.rows import Row, row_of
from jobterm.core.schedulers import array_of
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table, peers_of
from jobterm.runner.log_tracker import ForeignLogs, LogTracker, with_logs
from jobterm.runner.sites import poll_cache
from jobterm.runner.sites.handover import hand_over
from jobterm.runner.sites.parents import with_parents
from jobterm.runner.sites.record import record
from jobterm.runner.sites.sharing import Sharing
from jobterm.runner.sites.status import (
    SiteStatus,
    next_poll,
    read_status,
    save_status,
    site_lock,
    with_machine,
)
from jobterm.runner.sites.strangers import described, on_host
from jobterm.runner.sweeps.failures import halt, over_the_limit

_NEEDS_LOGIN = -1  # as `failures`: a process that may ask the user need not wait its turn


def poll_site(
    context: Context, site: Site, *, force: bool = False, partial: bool = False
) -> SiteStatus:
    """Poll a site, unless any process did too recently. A failure is the status's `problem`.

    A `partial` poll leaves out the user's foreign jobs, so it keeps no whole one from being due.
    """
    if not (force or is_due(context, read_status(context, site), partial=partial)):
        return read_status(context, site)
    with site_lock(context, site):
        status = read_status(context, site)
        if not (force or is_due(context, status, partial=partial)):
            return status
        status = status._replace(partial=partial)
        try:
            status = _round_of_ours(context, status, force=force)
            status = status._replace(seen=clock.now(), problem="", failures=0, failed_with=())
        except ActionFailed as error:
            failures = (
                _NEEDS_LOGIN if isinstance(error, LoginNeeded) else max(status.failures, 0) + 1
            )
            failed_with = sorted({*status.failed_with, _ssh_access()})
            status = status._replace(problem=str(error), failures=failures, failed_with=failed_with)
            if not capabilities(site).own_queue:
                from jobterm.runner.sites.hosts import take_back_unsent

                take_back_unsent(context, site)
        status = status._replace(tried=clock.now())
        save_status(context, status)
    return status


def poll_for_listing(context: Context, site: Site, *, force: bool = False) -> SiteStatus:
    """Poll a site for someone who is looking. A plain host is also asked for others' jobs."""
    status = poll_site(context, site, force=force)
    if not (capabilities(site).own_queue or status.problem):
        with suppress(JobtermError), site_lock(context, site):
            Sharing(context, site, live_table(context)).listen(now=True)
            jobs = on_host(context, site)
            rows = with_logs(context, site, list(map(row_of, jobs))) if jobs else []
            poll_cache.save_others(context, site, jobs, rows)
            save_status(context, status := read_status(context, site))  # which tells the views
    return status


def is_due(context: Context, status: SiteStatus, *, partial: bool = False) -> bool:
    if status.partial and not (partial or status.problem):
        return True
    may_log_in = status.failures == _NEEDS_LOGIN and context.prompter is not None
    may_get_in = bool(status.site.remote and status.failed_with) and (
        _ssh_access() not in status.failed_with
    )
    return may_log_in or may_get_in or next_poll(context, status, clock.now()) == 0


def _ssh_access() -> str:
    """Name this process's SSH config and agent.

    The runner's may be from a login that has ended, and must not hold back a newer one.
    """
    return f"{ssh_config_path()} {os.environ.get('SSH_AUTH_SOCK', '')}"


def is_followed(context: Context, row: Row) -> bool:
    """Tell whether a poll of its site reports on this job."""
    handed_over = row.state in LIVE and row.submit_attempted and row.holder != "dependency"
    return handed_over and context.reaches(row)


def catch_up(context: Context, site: Site) -> None:
    """Bring the store up to date with a scheduler, under the site's lock.

    It submits nothing, so no job starts ahead of the user's order.
    """
    jobs = _followed(context, site, live_table(context))
    # The others are owed an order, and can be judged only after a poll has delivered it.
    _observe(context, site, [job for job in jobs if not (job.sending or job.attempt.stop)])


def _followed(context: Context, site: Site, table: Table) -> list[Job]:
    rows = table.rows.values()
    return context.jobs(row.id for row in rows if row.site == site and is_followed(context, row))


def _round_of_ours(context: Context, status: SiteStatus, *, force: bool) -> SiteStatus:
    """Make a round with the jobs that no other machine has adopted."""
    site, table = status.site, live_table(context)
    Sharing(context, site, table).listen(now=force)
    try:
        status = _round(context, status, table)
    except WasAdopted:
        Sharing(context, site, table).ask_about(table.rows.values())
        status = _round(context, status, table)
    Sharing(context, site, table).tell_changes()
    return status


def _round(context: Context, status: SiteStatus, table: Table) -> SiteStatus:
    site = status.site
    if own_queue := capabilities(site).own_queue:
        _finish_cut_submissions(context, site, table)
    jobs = _followed(context, site, table)
    if leaving := [job for job in jobs if job.sending]:
        from jobterm.runner.sites.resubmit import withdraw

        withdraw(context, table.rows, leaving)
        now = context.jobs(job.id for job in jobs)
        jobs = [
            job
            for job in now
            if job.attempt.submit_attempted and job.site == site and not job.sending
        ]
    cancelled = _deliver_stops(context, table, jobs)
    seen = _observe(context, site, jobs, _adopted(context, site, table), partial=status.partial)
    if unknown := [job.id for job in cancelled if not job.attempt.scheduler_id]:
        context.store.update(unknown, _never_arrived)
    if own_queue:
        _halt_failing_sweeps(context, site, table)
        hand_over(context, site, table)
        return status
    from jobterm.runner.sites.hosts import tend_host

    return with_machine(status, tend_host(context, site, jobs, seen), clock.now())


def _adopted(context: Context, site: Site, table: Table) -> list[Job]:
    """List the running jobs that another machine steers, without what would stop them."""
    rows = (row for row in table.rows.values() if row.machine == ADOPTED and row.site == site)
    jobs = context.jobs(row.id for row in rows if row.state in ACTIVE)
    return [job._replace(spec=job.spec._replace(fail_if=())) for job in jobs]


def _halt_failing_sweeps(context: Context, site: Site, table: Table) -> None:
    table.refresh()
    if due := [
        row for row in over_the_limit(table.rows) if row.site == site and context.reaches(row)
    ]:
        halt(context, table.rows, due)


def _finish_cut_submissions(context: Context, site: Site, table: Table) -> None:
    """Repeat the submissions that got no answer.

    Until their ids are known, jobs that the scheduler did take would pass for someone else's.
    """
    unsent = (
        r
        for r in table.rows.values()
        if r.submit_attempted and not r.scheduler_id and r.site == site
    )
    jobs = context.jobs(row.id for row in unsent if is_followed(context, row) and not row.stopping)
    if any(not job.attempt.handle for job in jobs):
        try:
            hand_over(context, site, table)
        except Unreachable:
            raise
        except ActionFailed:
            pass  # it comes up again at the round's end, and must not hold up the poll
        table.refresh()


def _deliver_stops(context: Context, table: Table, jobs: Sequence[Job]) -> list[Job]:
    stopping = [job for job in jobs if job.attempt.stop]
    if not stopping:
        return []
    control = Control("cancel", peers=peers_of(context, table.rows, stopping))
    failures = context.backend(stopping[0].site).control(stopping, control)
    whys = {job.id: failures.get(job.ref, "") for job in stopping}
    if news := [job.id for job in stopping if transitions.stop_refused(job, whys[job.id]) != job]:
        context.store.update(news, lambda job: transitions.stop_refused(job, whys[job.id]))
    return [job for job in stopping if job.ref not in failures]


def _never_arrived(job: Job) -> Job:
    if job.state not in WAITING or job.attempt.scheduler_id or not job.attempt.stop:
        return job
    return transitions.cancel(job.with_attempt(submit_attempted=False), clock.now())


def _observe(
    context: Context,
    site: Site,
    jobs: Sequence[Job],
    adopted: Sequence[Job] = (),
    *,
    partial: bool = False,
) -> Mapping[int, Observation]:
    """Save what became of the jobs. Of the `adopted` ones, only logs and metrics are read."""
    if partial:
        poll = Poll(context.queue_backend(site).observe_own(jobs))
    else:
        poll = context.backend(site).observe(jobs)
    ids = [job.attempt.scheduler_id for job in jobs]
    own = poll_cache.own_ids(context, site, ids + [s.scheduler_id for s in poll.seen.values()])
    own |= set(map(array_of, own))  # a cancelled array leaves a row with no task
    others = described(context, site, [j for j in poll.others if j.attempt.scheduler_id not in own])
    (memo := context.polled_rows[site]).begin_round()
    rows = [memo.get(job.attempt.scheduler_id, row_of, job) for job in others]
    rows = with_parents(context, site, jobs, others, rows)
    tracker, logs = LogTracker(context, site), ForeignLogs(context, site, rows)
    record(context, [*jobs, *adopted], poll.seen, tracker, logs.due)
    tracker.save()
    reasons = {str(i): seen.reason for i, seen in poll.seen.items() if seen.state == "queued"}
    poll_cache.save_reasons(context, site, reasons)
    if not partial and capabilities(site).own_queue:
        poll_cache.save_others(context, site, others, logs.rows(tracker))
        logs.save()
    return poll.seen
