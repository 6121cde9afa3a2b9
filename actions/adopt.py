"""Taking over the batches that another machine has launched at a site."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.base import capabilities
from jobterm.backends.direct.host import host_name
from jobterm.backends.project.root import find_project
from jobterm.backends.scheduler import records
from jobterm.backends.transport.base import Transport
from jobterm.core import adoption
from jobterm.core.adoption import Recorded
from jobterm.core.errors import BadInput
from jobterm.core.job import ADOPTED, HERE, LIVE, Job, Site, machine_title
from jobterm.core.schedulers import BACKENDS, array_of
from jobterm.core.store.table import Table
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
from jobterm.runner.sites.detect import folders_of
from jobterm.runner.sites.poll import poll_for_listing
from jobterm.runner.sites.sharing import Sharing
from jobterm.runner.sites.status import site_lock


class Batch(NamedTuple):
    """One launch, as its record has it."""

    folder: str
    adoptions: int
    members: list[Recorded]

    @property
    def lead(self) -> Job:
        return self.members[0].job

    @property
    def name(self) -> str:
        return self.lead.batch or self.lead.name

    @property
    def origin(self) -> str:
        count = len(self.members)
        jobs = "1 job" if count == 1 else f"{count} jobs"
        return f"{jobs}, from {self.lead.machine_name}"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.origin})"


class Adopted(NamedTuple):
    batches: list[Batch]
    ids: list[int]  # their jobs here; none after a dry run
    refused: list[str]
    notes: list[str]


def adopt(context: Context, where: Site, words: Sequence[str], *, dry_run: bool = False) -> Adopted:
    """Adopt the batches that these words name, or with none, all that have a live job.

    With no backend, `where` stands for each queue of that machine.
    """
    stored = _Stored(context)
    batches, refused = _chosen(context, where, words, stored)
    if dry_run:
        return Adopted(batches, [], refused, [])
    jobs: list[Job] = []
    problems: list[str] = []
    for site in sorted({Site(where.remote, batch.lead.backend) for batch in batches}):
        folders = [batch.folder for batch in batches if batch.lead.backend == site.backend]
        with site_lock(context, site):
            taken = records.take_over(context.transport(site.remote), folders, host_name())
            jobs += _save(context, site, _parsed(taken), _Stored(context))
            Sharing(context, site, live_table(context)).tell_changes()
        wake(context)
        problems += filter(None, [poll_for_listing(context, site, force=True).problem])
    return Adopted(batches, [job.id for job in jobs], refused, problems + _lacks(jobs))


class _Stored:
    """The jobs that this machine has. A launch is told from others by its time."""

    def __init__(self, context: Context) -> None:
        table = Table(context.store)
        table.load_all()
        self._context = context
        self._ids: dict[float, list[int]] = {}
        for row in table.rows.values():
            self._ids.setdefault(row.created, []).append(row.id)

    def of(self, batch: Batch) -> list[Job]:
        jobs = self._context.jobs(sorted(self._ids.get(batch.lead.created, ())))
        return [job for job in jobs if adoption.batch_key(job) == os.path.basename(batch.folder)]

    def steers(self, batch: Batch) -> bool:
        own = self.of(batch)
        return any(job.adoptions == batch.adoptions and job.machine != ADOPTED for job in own)


def _parsed(found: Iterable[records.Record]) -> list[Batch]:
    read = (Batch(r.folder, r.adoptions, [*adoption.read_record(r.text).values()]) for r in found)
    return sorted((batch for batch in read if batch.members), key=lambda batch: batch.lead.created)


def _chosen(
    context: Context, where: Site, words: Sequence[str], stored: _Stored
) -> tuple[list[Batch], list[str]]:
    """Find the batches to adopt, with those that they wait for, and say why others cannot be."""
    transport, root = context.transport(where.remote), folders_of(context, where.remote)[1]
    wanted = [_Name.of(context, word) for word in words]
    found = _parsed(records.search(transport, root, (each.needle for each in wanted)))
    found = [batch for batch in found if where.backend in ("", batch.lead.backend)]
    todo = [name.newest(found, where.remote) for name in wanted] or found
    chosen: dict[str, Batch] = {}
    refused: list[str] = []
    for batch in todo:
        if stored.steers(batch):
            refused += [f"{batch.title} is this machine's already"] if words else []
        elif Site(where.remote, batch.lead.backend) == HERE:
            refused.append(
                f"{batch.title} was not adopted: this machine's own queue cannot take it"
            )
        elif batch.folder not in chosen:
            group = _with_awaited(transport, batch, stored)
            if tied := next((m for each in group for m in each.members if m.tie), None):
                why = f"{tied.job.label} {tied.tie}, so it needs {tied.job.machine_name}"
                refused.append(f"{batch.title} was not adopted: {why}")
            else:
                chosen |= {each.folder: each for each in group}
    return list(chosen.values()), refused


def _with_awaited(transport: Transport, batch: Batch, stored: _Stored) -> list[Batch]:
    group = {os.path.basename(batch.folder): batch}
    asked = set(group)
    while True:
        members = (each for one in group.values() for each in one.members if each.job.state in LIVE)
        keys = {name.partition("/")[0] for each in members for name in each.follows.values()}
        if not (new := keys - asked):
            return [each for each in group.values() if not stored.steers(each)]
        asked |= new
        folders = (f"{os.path.dirname(batch.folder)}/{key}" for key in new)
        found = _parsed(records.read(transport, folders))
        group |= {os.path.basename(each.folder): each for each in found}


class _Name(NamedTuple):
    """A word of JOBS: a name, a scheduler's id, or the id of a job that was adopted from here."""

    word: str
    scheduler_id: str = ""
    created: float = 0.0

    @staticmethod
    def of(context: Context, word: str) -> "_Name":
        if word.isdecimal():
            return _Name(word, created=context.store.get(int(word)).created)
        backend, _, key = word.partition(":")
        return _Name(word, key) if backend in BACKENDS and key else _Name(word)

    @property
    def needle(self) -> str:
        """Return a text that is in each record that has such a job."""
        if self.scheduler_id and self.word.startswith(HERE.backend):
            return ""  # the id is not written down, and is shown only for a live batch
        return (
            f'"{self.scheduler_id}' if self.scheduler_id else json.dumps(self.created or self.word)
        )

    def means(self, job: Job) -> bool:
        has_queue = capabilities(job.site).own_queue
        key = job.attempt.scheduler_id if has_queue else adoption.id_on_host(job)
        if self.scheduler_id:
            return self.scheduler_id in (key, array_of(key))
        return self.created == job.created or self.word in (job.batch, job.name, job.step_name)

    def newest(self, batches: Sequence[Batch], remote: str) -> Batch:
        named = [each for each in batches if any(self.means(m.job) for m in each.members)]
        if not named:
            raise BadInput(
                f"{machine_title(remote)} has no record of '{self.word}': "
                "`jobterm adopt --dry-run` lists the live batches"
            )
        return max(named, key=lambda batch: batch.lead.created)


def _save(context: Context, site: Site, batches: Sequence[Batch], stored: _Stored) -> list[Job]:
    """Add the batches to the store, or bring up to date those that it has."""
    own = {batch.folder: {job.launch_id: job.id for job in stored.of(batch)} for batch in batches}
    new = [batch for batch in batches if not own[batch.folder]]
    for batch in new:
        ids = context.store.reserve(batch.members[-1].job.launch_id - batch.lead.launch_id + 1)
        shift = ids.start - batch.lead.launch_id
        own[batch.folder] = {m.job.launch_id: m.job.launch_id + shift for m in batch.members}
    by_name = {
        f"{os.path.basename(folder)}/{launch_id}": job_id
        for folder, members in own.items()
        for launch_id, job_id in members.items()
    }
    saved = []
    for batch in batches:
        ids_here = own[batch.folder]
        if batch in new:
            first, project = min(ids_here.values()), find_project(os.getcwd())
            jobs = [
                adoption.renumbered(m, ids_here[m.job.launch_id], first, by_name)
                for m in batch.members
            ]
            jobs = [job._replace(place=adoption.in_checkout(job.place, project)) for job in jobs]
            jobs = [_ours(context, site, batch, job) for job in jobs]
            context.store.add(jobs, os.environ)
        else:
            jobs = _taken_back(context, site, batch, ids_here)
        saved += jobs
    return saved


def _taken_back(context: Context, site: Site, batch: Batch, ids: Mapping[int, int]) -> list[Job]:
    news = {each.job.launch_id: each.job for each in batch.members}

    def ours(job: Job) -> Job:
        return _ours(context, site, batch, adoption.updated(job, news.get(job.launch_id, job)))

    return context.store.update(ids.values(), ours)


def _ours(context: Context, site: Site, batch: Batch, job: Job) -> Job:
    return job._replace(
        remote=site.remote,
        machine=context.machine_id,
        machine_name=host_name(),
        adoptions=batch.adoptions,
        pool=None,
        shares_files=False,
        stays=(),
    )


def _lacks(jobs: Sequence[Job]) -> list[str]:
    """Say what the jobs had on the machine that launched them, and do not have here."""
    projects = {job.place.project for job in jobs if job.remote and job.place.frozen}
    names = {name for job in jobs for name in job.spec.pass_env if "*" not in name}
    notes = [
        f"{project} is not on this machine: use `pull --to DIR`"
        for project in sorted(projects)
        if not os.path.isdir(project)
    ]
    unset = sorted(names - os.environ.keys())
    return notes + [
        f"{name} is not set here, so jobs submitted from now on lack it" for name in unset
    ]
