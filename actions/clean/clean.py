"""Deleting ended jobs with their folders, and then whatever no job uses."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from jobterm.actions.clean import folders
from jobterm.actions.clean.folders import spots_of
from jobterm.actions.clean.results import Results, only_there
from jobterm.core import clock, sending
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import named_ids
from jobterm.core.job import ADOPTED, LIVE, Job
from jobterm.core.rows import row_of
from jobterm.core.store import disk
from jobterm.core.store.store import StoreUnwritable
from jobterm.core.store.table import Table
from jobterm.core.text import spelled_ids
from jobterm.runner import ledger
from jobterm.runner.context import Context
from jobterm.runner.ledger import ABANDONED_AFTER, Spot
from jobterm.runner.sites.detect import folders_of
from jobterm.runner.sites.sharing import hear_of_adoptions

USUAL_AGE = 30 * 86400.0


class Plan(NamedTuple):
    ids: list[int]  # to be removed from the history
    sizes: dict[Spot, int]  # what is to be deleted, in bytes
    notes: list[str]
    results: Results  # that exist nowhere else
    force: bool  # they go too; if not, their folders and jobs are left out of the above


class Cleaned(NamedTuple):
    ids: list[int]
    bytes: int
    problems: list[str]


class UsageIndex:
    """Every stored job as it is at one moment, and what they keep from being deleted."""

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
        if any(tag.lower() == "keep" for tag in job.spec.tags):
            return "tagged keep"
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
        members = (each for job in jobs if job.pool for each in job.pool.members)
        copies = {
            Spot(m.remote, path) for m in members for path in (m.place.frozen, m.place.python_env)
        }
        return copies | {spot for job in jobs for spot in spots_of(job)}


def _named_by(job: Job) -> tuple[object, ...]:
    """List where a job may name a folder. It may have been launched from inside one."""
    return job.spec, job.batch_wait_for, job.params, os.path.realpath(job.place.base)


def plan_cleaning(
    context: Context,
    ids: Collection[int] | None,
    remote: str = "",
    age: float | None = None,
    *,
    force: bool = False,
) -> Plan:
    """Plan to delete the jobs with these ids; with None, all on that remote and its leftovers."""
    if age is None:
        age = USUAL_AGE if ids is None else 0.0
    # A launch leaves the ledger's care only once its jobs are stored, so that is read first.
    owned = {each.spot: ledger.is_in_progress(context, each) for each in ledger.entries(context)}
    index = UsageIndex(context)
    ended_before = clock.now() - age if age else float("inf")  # its machine's clock may be ahead
    going, notes = _split_off_kept(index, _asked_for(index, ids, remote, ended_before))
    going = _with_adoptions_known(context, going)
    if adopted := [job for job in going if job.machine == ADOPTED]:
        ids_of = spelled_ids(job.id for job in adopted)
        notes.append(f"the folders of {ids_of} stay, as {adopted[0].machine_name} has adopted them")
    made = {
        spot: root
        for job in going
        if job.machine != ADOPTED
        for spot, root in folders.spots_of(job).items()
    }
    spots = [spot for spot, root in made.items() if folders.is_own(context, spot, root)]
    outside = sorted({os.path.dirname(spot.path) for spot in made.keys() - set(spots)})
    notes += [f"{path} is not jobterm's own folder, so what is in it stays" for path in outside]
    if index.damaged:
        notes.append(f"job {index.damaged[0]} cannot be read, so every copy of the code stays")
    elif ids is None:
        spots += _leftovers(context, remote, age, owned, index.in_use())
    spots = _unused(index, spots, {job.id for job in going})
    results = only_there(context, spots, index.jobs)
    if results and not force:
        holding = [job for job in going if not results.keys().isdisjoint(folders.spots_of(job))]
        if ids is None:  # a batch goes whole
            batches = {job.batch_id for job in holding}
            holding = [job for job in going if job.batch_id in batches]
        kept = {job.id for job in holding}
        going = [job for job in going if job.id not in kept]
        spots = _unused(index, [s for s in spots if s not in results], {job.id for job in going})
        notes += _advice(holding)
    if remote == "" and ids is None and (others := {job.remote for job in index.jobs} - {""}):
        notes.append(f"jobs on {', '.join(sorted(others))} are cleaned with --remote NAME")
    return Plan([job.id for job in going], _measured(context, spots), notes, results, force)


def _with_adoptions_known(context: Context, jobs: list[Job]) -> list[Job]:
    adopted = hear_of_adoptions(context, map(row_of, jobs))
    return context.jobs(job.id for job in jobs) if adopted else jobs


def _advice(holding: Sequence[Job]) -> list[str]:
    """Say how to save the results that keep jobs; with no jobs, those that keep leftovers."""
    if not holding:
        return ["results that exist nowhere else are kept: move them, or --force deletes them"]
    ids = spelled_ids(job.id for job in holding)
    is_remote = all(there.remote for job in holding for there in job.at_each_stay())
    fetch = f"jobterm pull {ids} --all" + ("" if is_remote else " --to DIR")
    return [
        f"kept {ids}: some results exist nowhere else."
        f" `{fetch}` saves them, or --force deletes them"
    ]


def _asked_for(
    index: UsageIndex, ids: Collection[int] | None, remote: str, ended_before: float
) -> list[Job]:
    recent = [job for job in index.jobs if (job.attempt.ended or job.created) > ended_before]
    if ids is not None:
        wanted = set(ids) - {job.id for job in recent if job.state not in LIVE}
        return [job for job in index.jobs if job.id in wanted]
    # A batch goes whole, so that what is left of it can be resumed.
    recent_batches = {job.batch_id for job in recent}
    ended = (job for job in index.jobs if job.remote == remote and job.state not in LIVE)
    return [job for job in ended if job.batch_id not in recent_batches]


def _split_off_kept(index: UsageIndex, asked: Sequence[Job]) -> tuple[list[Job], list[str]]:
    """Return the jobs that may go, and a note for each reason to keep the others."""
    by_reason: dict[str, list[Job]] = {}
    for job in asked:
        by_reason.setdefault(index.why_kept(job), []).append(job)
    going = by_reason.pop("", [])
    notes = [f"kept {spelled_ids(j.id for j in jobs)}: {why}" for why, jobs in by_reason.items()]
    return going, notes


def _leftovers(
    context: Context, remote: str, age: float, owned: dict[Spot, bool], used: set[Spot]
) -> list[Spot]:
    unnamed = {spot: busy for spot, busy in owned.items() if spot not in used}
    found = [spot for spot, busy in unnamed.items() if spot.remote == remote and not busy]
    root = folders_of(context, remote)[1]
    found = [spot for spot in found if folders.is_own(context, spot, root)]
    patterns = [(f"{root}/sync", "*.tar", age), (f"{root}/sync", "*.large", age)]
    if not any(busy and spot.remote == remote for spot, busy in unnamed.items()):
        patterns.append((f"{root}/snapshots", ".part-*" if remote else "*", ABANDONED_AFTER))
    if not remote:
        layout = context.store.layout
        caches = (f"{layout.cache}/{name}" for name in disk.names_in(layout.cache))
        patterns += [(folder, "*.tmp", ABANDONED_AFTER) for folder in caches]
        patterns.append((layout.staging, "*", ABANDONED_AFTER))
    found += folders.older_than(context, remote, patterns)
    return [spot for spot in found if not spot.path.endswith(folders.SIDE_FILES)]


def _unused(index: UsageIndex, spots: Sequence[Spot], going: Collection[int] = ()) -> list[Spot]:
    """Keep the folders that no other job uses, going by path alone: remotes may share them."""
    used = {spot.path for spot in index.in_use(going)}

    def is_needed(path: str) -> bool:
        maybe_used = bool(index.damaged) and (folders.is_copy(path) or folders.is_env(path))
        return path in used or index.is_named(path) or maybe_used

    return [spot for spot in dict.fromkeys(spots) if not is_needed(spot.path)]


def _by_remote(spots: Collection[Spot]) -> dict[str, list[str]]:
    remotes = dict.fromkeys(spot.remote for spot in spots)
    return {remote: [spot.path for spot in spots if spot.remote == remote] for remote in remotes}


def _measured(context: Context, spots: Sequence[Spot]) -> dict[Spot, int]:
    return {
        Spot(remote, path): size
        for remote, paths in _by_remote(spots).items()
        for path, size in folders.sizes(context, remote, paths).items()
    }


def clean(context: Context, plan: Plan) -> Cleaned:
    """Delete what was planned, less whatever has come into use since."""
    plan = plan if plan.force else _without_new_results(context, plan)
    try:
        removed = _remove_jobs(context, plan)
    except StoreUnwritable:
        _make_room(context, plan)
        removed = _remove_jobs(context, plan)
    freed, problems = 0, []
    for remote, paths in _by_remote(_unused(UsageIndex(context), list(plan.sizes))).items():
        try:
            left = folders.delete(context, remote, paths)
        except ActionFailed as error:
            problems.append(f"{error} `jobterm clean --remote {remote or 'local'}` goes on later.")
            continue
        gone = [Spot(remote, path) for path in paths if path not in left]
        ledger.strike(context, gone)
        freed += sum(plan.sizes[spot] for spot in gone)
        problems += [f"cannot delete {path}: check its permissions" for path in sorted(left)]
    return Cleaned(removed, freed, problems)


def _without_new_results(context: Context, plan: Plan) -> Plan:
    """Drop from the plan what a job has written while the user was being asked."""
    index = UsageIndex(context)
    if not (results := only_there(context, plan.sizes, index.jobs)):
        return plan
    kept = {job.id for job in index.jobs if not results.keys().isdisjoint(folders.spots_of(job))}
    sizes = {spot: size for spot, size in plan.sizes.items() if spot not in results}
    return plan._replace(ids=[each for each in plan.ids if each not in kept], sizes=sizes)


def _still_going(index: UsageIndex, plan: Plan) -> list[int]:
    planned = set(plan.ids)
    return [job.id for job in index.jobs if job.id in planned and not index.why_kept(job)]


def _remove_jobs(context: Context, plan: Plan) -> list[int]:
    """Remove jobs ahead of their folders, so that none is resumed while those are deleted."""
    ledger.enter(context, plan.sizes)
    ids = _still_going(UsageIndex(context), plan)
    return context.store.remove(ids) if ids else []


def _make_room(context: Context, plan: Plan) -> None:
    """Delete the folders first on a full disk, where nothing can be resumed either."""
    index = UsageIndex(context)
    here = [spot for spot in plan.sizes if not spot.remote]
    unused = _unused(index, here, set(_still_going(index, plan)))
    folders.delete(context, "", [spot.path for spot in unused])
