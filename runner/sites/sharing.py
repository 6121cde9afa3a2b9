"""Keeping a site's records of this machine's jobs up to date, and hearing who has adopted them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from jobterm.backends.base import capabilities
from jobterm.backends.scheduler import records
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.transport.base import Unreachable
from jobterm.core import adoption, clock
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import Graph, named_ids, with_same_edges
from jobterm.core.job import ADOPTED, HERE, LIVE, SUCCEEDED, WAITING, Job, Site
from jobterm.core.rows import Row
from jobterm.core.store.journal import Position
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.ledger import Spot, strike
from jobterm.runner.live_jobs import live_table, rows_in_batches
from jobterm.runner.sites.poll_cache import own_ids
from jobterm.runner.sites.status import read_status, site_key, site_lock

_CHECKED_EVERY = 60.0


def hear_of_adoptions(context: Context, rows: Iterable[Row]) -> set[int]:
    """Bring these jobs' sites up to date, and return the ids of the batches that were adopted.

    A site that is known to be silent is not waited for.
    """
    adopted: set[int] = set()
    own = [row for row in rows if row.id and row.site != HERE]
    for site in {row.site for row in own}:
        if not read_status(context, site).problem:
            with suppress(ActionFailed), site_lock(context, site):
                sharing = Sharing(context, site, live_table(context))
                adopted |= sharing.ask_about(own)
                sharing.tell_changes()
    return adopted


class Sharing:
    """What a site has been told. Use it under the site's lock.

    It lives in the cache: if that is lost, the live batches are written down again.
    """

    def __init__(self, context: Context, site: Site, table: Table) -> None:
        self._context, self._site, self._table = context, site, table
        self._has_queue = capabilities(site).own_queue
        saved = context.cache.get("shared", site_key(context, site)) or {}
        generation, offset = saved.get("told", ("", 0))
        self._told = Position(generation.encode(), offset)
        self._checked: float = saved.get("checked", 0.0)
        self._live = {each[0]: records.Entry(*each) for each in saved.get("live", ())}

    def listen(self, *, now: bool = False) -> None:
        """Hear of adoptions if it is time to, and follow the jobs that were adopted."""
        rows = [row for row in self._table.rows.values() if row.state in LIVE and self._has(row)]
        # A poll of a scheduler's job finds that out by itself.
        polled = {row.batch_id for row in rows if row.scheduler_id and row.holder != "dependency"}
        rows = [row for row in rows if row.machine == ADOPTED or row.batch_id not in polled]
        is_due = now or not 0 <= clock.now() - self._checked < _CHECKED_EVERY
        if is_due or any(row.machine == ADOPTED for row in rows):
            self._checked = clock.now()
            with _unless_cut():
                self.ask_about(rows)

    def ask_about(self, rows: Iterable[Row]) -> set[int]:
        """Hear which of these jobs' batches were adopted, and return their ids."""
        leads = self._context.jobs({r.batch_id: r.id for r in rows if self._has(r)}.values())
        return self._exchange([self._entry(lead) for lead in leads])

    def tell_changes(self) -> None:
        """Write down the jobs that have changed since the last time."""
        table, journal = self._table, self._context.store.journal
        end = journal.position()
        table.refresh()
        changed = journal.between(self._told, end)
        changed = set(table.rows) if changed is None else changed
        table.load(changed - table.rows.keys())
        rows = (table.rows[each] for each in sorted(changed) if each in table.rows)
        ids = [row.id for row in rows if self._has(row) or row.batch_id in self._live]
        with _unless_cut():
            self.tell(self._context.jobs(ids))
            self._told = end
            self._save()

    def tell(self, jobs: Sequence[Job]) -> set[int]:
        """Write down these jobs. Return the ids of those batches that were adopted."""
        batches: dict[int, dict[int, Job]] = {}
        for job in jobs:
            if job.machine != ADOPTED:
                batches.setdefault(job.batch_id, {})[job.id] = job
        live = set()
        for row in filter(self._has, self._table.rows.values() if batches else ()):
            if row.state in LIVE:
                live.add(row.batch_id)
            is_new = row.batch_id in batches and row.batch_id not in self._live
            if is_new and row.id not in batches[row.batch_id]:  # a record begins whole
                batches[row.batch_id][row.id] = self._context.jobs([row.id])[0]
        ties = self._ties() if batches else {}
        entries = (self._told_of([*each.values()], ties) for each in batches.values())
        return self._exchange([e._replace(live=e.batch_id in live) for e in entries if e])

    def _has(self, job: Job | Row) -> bool:
        """Tell whether the site keeps its record. A host has none of jobs that involve others."""
        if (job.remote, job.backend) != self._site or self._site == HERE:
            return False
        if self._has_queue:
            return True
        hosts = job.hosts if isinstance(job, Row) else job.spec.hosts
        return job.machine in (self._context.machine_id, ADOPTED) and not (job.pool or hosts)

    def _entry(self, job: Job) -> records.Entry:
        entry = records.Entry(job.batch_id, batch_folder(job), job.adoptions)
        known = self._live.get(job.batch_id, entry)
        return entry._replace(read=known.read) if known.adoptions == job.adoptions else entry

    def _told_of(self, jobs: Sequence[Job], ties: Mapping[int, str]) -> records.Entry | None:
        there = sorted(filter(self._has, jobs), key=lambda job: job.id)
        entry = self._entry(there[0]) if there else self._live.get(jobs[0].batch_id)
        if entry is None:
            return None
        rows, named = self._table.rows, {each for job in there for each in named_ids(job)}
        awaited = self._context.jobs(each for each in named if each in rows)
        follows = {
            job.id: adoption.lasting_name(job)
            for job in awaited
            if self._has(job) and (job.batch_id == entry.batch_id or job.state not in SUCCEEDED)
        }
        own_ties = {job.id: tie for job in there if (tie := _tie(job) or ties.get(job.id))}
        left = [job.launch_id for job in jobs if not self._has(job)]
        return entry._replace(line=adoption.record_line(there, follows, own_ties, left))

    def _ties(self) -> dict[int, str]:
        """Say, by id, which jobs wait for one that only this machine can see."""
        rows = self._table.rows
        away = {row.id for row in rows.values() if not (self._has(row) or row.state in SUCCEEDED)}
        unsent = [r for r in rows.values() if r.state in WAITING and not r.submit_attempted]
        if not (away and (unsent := list(filter(self._has, unsent)))):
            return {}
        graph = Graph(rows)
        tied = (e for e in with_same_edges(unsent) if not away.isdisjoint(graph.follows(e[0])))
        return {row.id: "waits for a job that is not there" for alike in tied for row in alike}

    def _exchange(self, entries: Sequence[records.Entry]) -> set[int]:
        if not entries:
            return set()
        adopters = records.exchange(self._context.transport(self._site.remote), entries)
        for entry in entries:
            if adopter := adopters.get(entry.batch_id):
                entry = entry._replace(read=adopter.read, live=self._follow(entry, adopter))
            if not entry.live:
                self._live.pop(entry.batch_id, None)
            elif entry.line or adopter:
                self._live[entry.batch_id] = entry._replace(line="")
        self._save()
        return set(adopters)

    def _follow(self, entry: records.Entry, adopter: records.Adopter) -> bool:
        """Save what the adopter says of a batch. Tell whether a job of it is still live."""
        news = {key: each.job for key, each in adoption.read_record(adopter.news).items()}
        rows = list(filter(self._has, rows_in_batches(self._context, [entry.batch_id])))
        if news or any(row.machine != ADOPTED for row in rows):
            followed = partial(_as_told, news=news, adopter=adopter.name)
            jobs = self._context.store.update((row.id for row in rows), followed)
            own_ids(self._context, self._site, (job.attempt.scheduler_id for job in jobs))
            copies = {Spot(job.remote, job.place.frozen) for job in jobs}
            strike(self._context, copies)  # or `clean` would one day take them for leftovers
            self._table.refresh()
            return any(job.state in LIVE for job in jobs)
        return any(row.state in LIVE for row in rows)

    def _save(self) -> None:
        told = (self._told.generation.decode(), self._told.offset)
        saved = {"told": told, "checked": self._checked, "live": [*self._live.values()]}
        self._context.cache.put("shared", site_key(self._context, self._site), saved)


def _as_told(job: Job, news: Mapping[int, Job], adopter: str) -> Job:
    if told := news.get(job.launch_id):
        job = adoption.updated(job, told)._replace(adoptions=job.adoptions)
    return adoption.given_up(job, adopter)


def _tie(job: Job) -> str:
    if job.state not in LIVE:
        return ""
    return "is in a pool" if job.pool else "is being moved" if job.sending else ""


@contextmanager
def _unless_cut() -> Iterator[None]:
    """Let a poll go on where the records cannot be kept, as on a full disk."""
    try:
        yield
    except Unreachable:
        raise
    except ActionFailed:
        pass
