"""Every stored job as it is at one moment, and what they keep from being deleted."""

import os
from collections.abc import Collection

from jobterm.actions.clean.folders import spots_of
from jobterm.actions.clean.ledger import Spot
from jobterm.core import sending
from jobterm.core.graph import named_ids
from jobterm.core.job import LIVE, Job
from jobterm.core.store.table import Table
from jobterm.runner.context import Context


class UsageIndex:
    def __init__(self, context: Context) -> None:
        table = Table(context.store)
        table.load_all()
        self.jobs = context.jobs(sorted(table.rows))
        self.damaged = sorted(table.damaged)
        live = [job for job in self.jobs if job.state in LIVE]
        self._live_batches = {job.batch_id for job in live}
        self._damaged_batches = {context.store.batch_of(each).start for each in self.damaged}
        self._unretired = {batch.start for batch in context.store.live_batches()}
        self._waiters = {i: job.id for job in live for i in named_ids(job)}
        self._live_text = repr({repr(_named_by(job)) for job in live})

    def why_kept(self, job: Job) -> str:
        if job.state in LIVE:
            return "still live"
        if job.id in self._waiters:
            return f"job {self._waiters[job.id]} waits for it"
        if job.batch_id in self._live_batches:
            return "its batch is still live"
        if job.batch_id in self._damaged_batches:
            return "a job of its batch cannot be read"
        if job.spec.notify and job.batch_id in self._unretired:
            return "its notify is still due"
        return "a live job names its run folder" if self.is_named(job.run_dir) else ""

    def is_named(self, path: str) -> bool:
        """Tell whether a live job names this folder, as for an earlier run's checkpoint."""
        return os.path.basename(path) in self._live_text

    def in_use(self, without: Collection[int] = ()) -> set[Spot]:
        """List the folders that jobs use. One being sent also uses the copy at its destination."""
        jobs = [job for job in self.jobs if job.id not in without]
        jobs += [sending.arrived(job) for job in jobs if job.sending]
        return {spot for job in jobs for spot in spots_of(job)}


def _named_by(job: Job) -> tuple[object, ...]:
    """List where a job may name a folder. It may have been launched from inside one."""
    return job.spec, job.batch_wait_for, job.params, os.path.realpath(job.place.base)
