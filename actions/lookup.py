"""From what a user types for JOBS to the jobs that it means."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from jobterm.actions.view.job_view import JobView
from jobterm.backends.project.root import find_project, is_work_tree
from jobterm.backends.registry import site_title
from jobterm.core.errors import ActionFailed, BadInput, JobtermError, did_you_mean
from jobterm.core.job import HERE, LIVE, Job, Site
from jobterm.core.resolve import is_inside
from jobterm.core.rows import Row
from jobterm.core.schedulers import BACKENDS, all_schedulers, array_of
from jobterm.core.store.store import NoSuchJob
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context
from jobterm.runner.sites.status import known_sites

_BATCHES_AT_ONCE = 200
_ID_OR_RANGE = r"([0-9]{1,12})(?:-([0-9]{1,12}))?"


def select(
    view: JobView, words: Iterable[str], remote: str | None = None, where: str | None = None
) -> list[Row]:
    """Find the jobs that these words mean. `remote` says which cluster a scheduler's id is on.

    `where` is a filter that they must also pass. With no words it searches the whole history, or
    that of `remote`.
    """
    words = list(words)
    view.load(())
    keys = [key for word in words for key in _keys(view, word, remote)]
    if where is not None and not words:
        view.load_history()
    view.refresh()
    rows = [view.rows[key] for key in dict.fromkeys(keys) if key in view.rows]
    if where is None:
        return rows
    from jobterm.actions.view.filtering import matching

    if not words:
        everything = sorted(view.rows.values(), key=lambda row: (not row.id, row.id))
        rows = [row for row in everything if remote in (None, row.remote, row.pool or None)]
    return matching(rows, where)


def select_one(view: JobView, word: str, remote: str | None = None) -> Row:
    return only_one(select(view, [word], remote), word)


def only_one(rows: Sequence[Row], word: str) -> Row:
    if len(rows) != 1:
        refs = ", ".join(row.ref for row in rows[:8]) + (", ..." if len(rows) > 8 else "")
        raise BadInput(f"'{word}' means {len(rows)} jobs ({refs}): name one by its id")
    return rows[0]


def _keys(view: JobView, word: str, remote: str | None) -> list[str]:
    if re.fullmatch(f"{_ID_OR_RANGE}(?:,{_ID_OR_RANGE})*", word):
        return [str(each) for part in word.split(",") for each in _ids(view, part)]
    if ":" in word and word.partition(":")[0] in BACKENDS:
        return [row.key for row in _find_in_scheduler(view, word, remote)]
    here = _CurrentProject()
    try:
        rows = _last(view) if word == "last" else _named(view, word, here)
    except NoSuchJob:
        if word == "last" or not (rows := _foreign_named(view, word, remote)):
            raise
        return [row.key for row in rows]
    if not any(map(here.has, rows)):
        ids = spelled_ids(row.id for row in rows)
        view.context.warn(f"'{word}' means {ids}, in another project: {rows[-1].project}")
    return [row.key for row in rows]


class _CurrentProject:
    """Tells whether a job belongs to the project that the command was typed in."""

    def __init__(self) -> None:
        self._of = cache(lambda folder: os.path.realpath(find_project(folder)))
        self._own = ""
        with suppress(OSError):  # the folder may have been deleted
            self._own = self._of(os.getcwd())

    def distance(self, row: Row) -> int | None:
        """Measure how far a job's project is from this one: 0 for the same, and None for another.

        Without git, nothing marks a project's top, so a folder above this one may be it: the
        distance is how far above.
        """
        projects = {self._of(folder) for folder in (row.project, row.launched_in) if folder}
        if self._own in projects:
            return 0
        above = {each for each in projects if is_inside(self._own, each)}
        above -= {"/", self._of(os.path.expanduser("~"))}
        if not above or is_work_tree(self._own):
            return None
        return len(self._own) - max(map(len, above))

    def has(self, row: Row) -> bool:
        return self.distance(row) is not None


def _ids(view: JobView, word: str) -> list[int]:
    first, _, last = word.partition("-")
    low, high, store = int(first), int(last or first), view.context.store
    if high < low:
        raise BadInput(f"the range {word} is empty: write {high}-{low}")
    wanted = range(low, min(high + 1, store.next_id()))
    view.load(wanted)
    if found := [job_id for job_id in wanted if job_id in view.table.rows]:
        return found
    if damage := next((view.table.damaged[i] for i in wanted if i in view.table.damaged), ""):
        raise ActionFailed(damage)
    newest = store.next_id() - 1
    hint = f"The newest is {newest}; `jobterm ls --all` lists them" if newest else "None is stored"
    if low > newest + 99:
        refs = " or ".join(f"{name}:{word}" for name in all_schedulers())
        hint += f". A scheduler's own id is {refs}"
    raise NoSuchJob(f"there is no job {'in ' if last else ''}{word}. {hint}.")


def _newest_first(view: JobView) -> Iterable[list[Row]]:
    """The history, some batches at a time, loaded only as far as it is read."""
    layout, table = view.context.store.layout, view.table
    for shard in reversed(layout.shards()):
        batches = layout.batches_in(shard)
        for end in range(len(batches), 0, -_BATCHES_AT_ONCE):
            some = batches[max(0, end - _BATCHES_AT_ONCE) : end]
            table.load_batches(some)
            yield [table.rows[i] for batch in some for i in batch if i in table.rows]


def _last(view: JobView) -> list[Row]:
    for rows in _newest_first(view):
        if rows:
            return _launch_of(view, rows[-1], rows)
    raise NoSuchJob("there is no job yet; `jobterm run -- COMMAND` queues one")


def _named(view: JobView, name: str, here: _CurrentProject) -> list[Row]:
    """Find the current project's latest launch of a name, or else any project's."""
    found: list[Row] = []
    for rows in _newest_first(view):
        found += (row for row in reversed(rows) if _answers_to(row, name))
        if any(here.distance(row) == 0 for row in found):
            break
    latest: Row | None
    if own := [row for row in found if here.has(row)]:
        latest = min(own, key=lambda row: here.distance(row) or 0)
    else:
        _refuse_rivals(name, found[::-1])
        latest = found[0] if found else None
    if latest and latest.joins_batch and latest.batch == name:
        return _joined_batch(view, latest)
    if latest:
        return [row for row in _launch_of(view, latest, found[::-1]) if _answers_to(row, name)]
    known = {each for row in view.table.rows.values() for each in (row.name, row.batch)}
    hint = did_you_mean(name, [*known, "last"]) or (
        " `jobterm ls --all` lists them; for a job that jobterm did not launch, add --remote."
    )
    raise NoSuchJob(f"no job or batch is named '{name}'.{hint}")


def _foreign_named(view: JobView, name: str, remote: str | None) -> list[Row]:
    """Find the latest submission of that name among the jobs that jobterm did not launch."""
    from jobterm.runner.sites.detect import sites_of
    from jobterm.runner.sites.poll import poll_for_listing
    from jobterm.runner.sites.poll_cache import read_poll_cache

    context = view.context

    def named(site: Site) -> list[Row]:
        others = read_poll_cache(context, site, others=True).others
        return [row for row in others if _answers_to(row, name)]

    sites = [site for site in known_sites(context) if remote is None and named(site)]
    if not sites:
        usual = context.config.default_remote if remote is None else remote
        with suppress(JobtermError):
            sites = [] if context.config.members(usual) else sites_of(context, usual)
    found = []
    for site in filter(lambda site: site != HERE, sites):
        # An old listing could lack the latest job of that name, and an earlier one be cancelled.
        if (problem := poll_for_listing(context, site, force=True).problem) and named(site):
            context.warn(problem)
        found += named(site)
    if not found:
        return []
    latest = max(found, key=lambda row: (row.created, row.batch_id)).group
    rows = [row for row in found if row.group == latest]
    # One cluster may be known by two names.
    same = {(row.ref, row.created) for row in rows}
    others = (row for row in found if row.state in LIVE and (row.ref, row.created) not in same)
    if rivals := dict.fromkeys(row.group.partition("@")[0] for row in others):
        refs = ", ".join(list(rivals)[:8])
        context.warn(f"'{name}' means the latest, {latest.partition('@')[0]}, and not {refs}")
    view.pin(rows)
    return rows


def _joined_batch(view: JobView, latest: Row) -> list[Row]:
    """Gather the project's launches that joined a batch, back to the one that began it."""
    found: list[Row] = []
    for rows in _newest_first(view):
        named = [row for row in rows if row.batch == latest.batch and row.id <= latest.id]
        own = {row.batch_id for row in named if row.project == latest.project}
        for row in reversed(named):
            if found and not found[-1].joins_batch and row.batch_id != found[-1].batch_id:
                return found[::-1]
            if row.batch_id in own:
                found.append(row)
    return found[::-1]


def _launch_of(view: JobView, member: Row, rows: Sequence[Row]) -> list[Row]:
    """Return its batch among `rows`, and the live jobs that the launch did not queue again."""
    duplicates: Sequence[int] = ()
    with suppress(JobtermError):
        duplicates = (
            view.context.store.get(member.batch_id).duplicate_ids if member.identity else ()
        )
    view.load(duplicates)
    found = [row for job_id in sorted(duplicates) if (row := view.table.rows.get(job_id))]
    return found + [row for row in rows if row.batch_id == member.batch_id]


def _answers_to(row: Row, name: str) -> bool:
    return name in (row.batch, row.name) or (bool(name) and name == row.step_name)


def _refuse_rivals(name: str, rows: Sequence[Row]) -> None:
    projects: dict[str, list[int]] = {}
    homes = {row.batch_id: row.project for row in rows}  # a batch's steps may differ in `cwd`
    for row in rows:
        if row.state in LIVE:
            projects.setdefault(homes[row.batch_id], []).append(row.id)
    if len(projects) > 1:
        listing = "; ".join(f"{spelled_ids(ids)} in {place}" for place, ids in projects.items())
        raise BadInput(f"'{name}' is live in {len(projects)} projects ({listing}): use the ids")


def jobs_of(context: Context, rows: Sequence[Row]) -> list[Job]:
    """Load the rows' jobs. A foreign one may take a call to its scheduler."""
    jobs = {str(job.id): job for job in context.jobs(row.id for row in rows if row.id)}
    for site in {row.site for row in rows if not row.id}:
        jobs.update(_foreign_jobs(context, site, [r for r in rows if not r.id and r.site == site]))
    return [jobs[row.key] for row in rows]


def _foreign_jobs(context: Context, site: Site, rows: Sequence[Row]) -> dict[str, Job]:
    from jobterm.runner.sites.poll_cache import other_jobs
    from jobterm.runner.sites.strangers import find

    known = other_jobs(context, site, (row.ref for row in rows))
    for row in rows:
        if row.ref not in known or known[row.ref].state != row.state:
            # Its whole array, so that a thousand tasks are still one call.
            wanted = str(row.batch_id) if row.batch_id and len(rows) > 1 else row.scheduler_id
            known.update((job.ref, job) for job in find(context, site, wanted))
        if row.ref not in known:
            known.update((job.ref, job) for job in find(context, site, row.scheduler_id))
        if row.ref not in known:
            raise NoSuchJob(f"its scheduler no longer knows {row.ref}")
    return {row.key: known[row.ref] for row in rows}


def job_of(context: Context, row: Row) -> Job:
    return jobs_of(context, [row])[0]


def _find_in_scheduler(view: JobView, ref: str, remote: str | None) -> list[Row]:
    """Find jobs by a scheduler's id. One that jobterm launched comes as the stored job."""
    from jobterm.runner.sites.detect import site_for
    from jobterm.runner.sites.poll_cache import found_rows, own_ids

    backend, _, wanted = ref.partition(":")
    if not re.fullmatch(r"[0-9]{1,12}(?:[_.+][0-9]{1,12})?", wanted):
        schedulers = all_schedulers().items()
        *some, last = (f"{name}:{each}" for name, known in schedulers for each in known.example_ids)
        raise BadInput(f"'{ref}' is not a scheduler's id: write {', '.join(some)} or {last}")
    context = view.context
    site = _guessed_site(view, backend, wanted) if remote is None else Site(remote, backend)
    if any(_is_part(each, wanted) for each in own_ids(context, site, ())):
        view.load_history()
    own = [
        r for r in view.table.rows.values() if r.site == site and _is_part(r.scheduler_id, wanted)
    ]
    if own:  # ids repeat over time
        return [row for row in own if row.batch_id == max(each.batch_id for each in own)]
    rows = found_rows(context, site_for(context, *site), wanted)
    if not rows:
        raise NoSuchJob(f"{site_title(site)} knows no job {wanted}")
    view.pin(rows)
    return rows


def _is_part(scheduler_id: str, wanted: str) -> bool:
    return wanted in (scheduler_id, array_of(scheduler_id))


def _guessed_site(view: JobView, backend: str, wanted: str) -> Site:
    from jobterm.runner.sites.detect import survey

    context = view.context
    sites = {*known_sites(context), *(row.site for row in view.table.rows.values())}
    if not context.config.members(usual := context.config.default_remote):
        sites.add(Site(usual, backend))
    if backend not in survey(context, "").schedulers:
        sites.discard(Site("", backend))
    sites = {site for site in sites if site.backend == backend}
    if len(sites) > 1:
        sites = {site for site in sites if _has_seen(view, site, wanted)} or sites
    if len(sites) != 1:
        among = ", ".join(sorted(site.remote or "local" for site in sites))
        where = f"could be on any of {among}" if sites else "is on no cluster that jobterm has seen"
        raise BadInput(f"{backend}:{wanted} {where}: add --remote NAME")
    return sites.pop()


def _has_seen(view: JobView, site: Site, wanted: str) -> bool:
    from jobterm.runner.sites.poll_cache import own_ids, read_poll_cache

    others = read_poll_cache(view.context, site, others=True).others
    ids = [*own_ids(view.context, site, ()), *(row.scheduler_id for row in others)]
    return any(_is_part(each, wanted) for each in ids)
