"""Launching into a pool: what each member makes of a job, and where the jobs go first."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from jobterm.actions.launch.placing import Placer, copy_token
from jobterm.actions.view.wait_reasons import WaitReasons
from jobterm.backends.base import capabilities
from jobterm.backends.project.python_env import BuildFailed
from jobterm.backends.project.request import Tell
from jobterm.backends.registry import site_title
from jobterm.core import clock
from jobterm.core.config import Config
from jobterm.core.errors import ActionFailed, BadInput, JobtermError
from jobterm.core.files.keys import Keys, merged, placeholders_in
from jobterm.core.files.specs import parse_keys, spec_of
from jobterm.core.job import DIRECT, HERE, Job, Member, Pool, Site, machine_title
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts
from jobterm.core.policy.pools import first_sites
from jobterm.core.pools import bound, on_each_member, with_member
from jobterm.core.rows import Row, row_of
from jobterm.core.spec import EMPTY, Spec
from jobterm.runner import gpus
from jobterm.runner.context import Context, Progress
from jobterm.runner.freezing import make_copies
from jobterm.runner.live_jobs import live_table
from jobterm.runner.pools.outlook import look_at, outlooks, schedulers_to_compare
from jobterm.runner.sites.detect import site_for, survey
from jobterm.runner.sites.poll import poll_site
from jobterm.runner.sites.status import read_status

K = TypeVar("K")
T = TypeVar("T")
_PATIENCE = 10.0
_NOT_FROM_MEMBERS = {"command", "script", "hosts", "wait_for", "max_parallel"}


class PoolPlacer:
    """Gives jobs a place on each member of their pool. One that is silent gets its own later."""

    def __init__(self, context: Context, placer: Placer, tell: Tell, *, offline: bool) -> None:
        self._context, self._placer, self._tell, self._offline = context, placer, tell, offline
        self._guesser = Placer(context, copy_token(), offline=True)
        self._silent: dict[str, JobtermError | None] = {"": None}
        self._known: dict[Hashable, Job] = {}

    def placed(self, job: Job, written: Keys) -> Job:
        """Place a job, whose `remote` may be a pool. `written` are the keys that beat defaults."""
        config = self._context.config
        sites = [] if job.spec.hosts else config.members(job.remote)
        if not sites:
            return self._placer.placed(job)
        defaults = [config.remote(site.remote).defaults for site in sites]
        used = placeholders_in([job.spec.cwd, job.spec.remote_dir, *defaults])
        key = id(job.spec), job.remote, job.place, *(job.params.get(name) for name in sorted(used))
        if key not in self._known:
            self._known[key] = self._in_pool(job, written, sites)
        like = self._known[key]
        fields = {name: getattr(like, name) for name in (*Site._fields, "spec", "place", "pool")}
        return job._replace(**fields)

    def _in_pool(self, job: Job, written: Keys, sites: Sequence[Site]) -> Job:
        name, config = job.remote, self._context.config
        if job.spec.pack:
            raise BadInput(f"`pack` works in one scheduler, and {name} is a pool: name a remote")
        self._reach(sites)
        if job.spec.script:
            return self._on_first_scheduler(job, sites)
        if "snapshot" not in merged(config.defaults, written):  # the same code on every member
            job = job._replace(spec=job.spec._replace(snapshot=True))
        members = {(m := self._member(job, written, site)).site: m for site in reversed(sites)}
        home = self._placer.placed(job._replace(remote="", backend=DIRECT))
        in_order = tuple(reversed(members.values()))
        return home._replace(pool=Pool(name, in_order, home.spec, home.place))

    def _member(self, job: Job, written: Keys, site: Site) -> Member:
        site = site._replace(backend=site.backend or job.backend)
        is_silent = bool(self._silent.get(site.remote))
        try:
            spec = _with_defaults(self._context.config, job, written, site.remote)
            there = job._replace(remote=site.remote, backend=site.backend, spec=spec or job.spec)
            there = (self._guesser if is_silent else self._placer).placed(there)
        except BadInput as error:
            return Member(*site, refusal=str(error))
        return Member(*(site if is_silent else there.site), spec, there.place, not is_silent)

    def _on_first_scheduler(self, job: Job, sites: Sequence[Site]) -> Job:
        """Place a user's own script, which is written for one kind of scheduler."""
        for site in (each for each in sites if not self._silent.get(each.remote)):
            try:
                found = site_for(self._context, site.remote, site.backend or job.backend)
            except BadInput:
                continue
            if capabilities(found).own_queue and job.backend in ("", found.backend):
                self._tell(f"a script does not move within a pool: it goes to {site_title(found)}")
                return self._placer.placed(job._replace(**found._asdict()))
        raise BadInput(f"no member of {job.remote} that answers has a scheduler for this script")

    def _reach(self, sites: Sequence[Site]) -> None:
        new = [] if self._offline else [s for s in sites if s.remote not in self._silent]
        works = {site.remote: partial(_greet, self._context, site) for site in new}
        # With someone to ask, the wait may be for a second factor.
        answers = in_parallel(works, None if self._context.prompter else _PATIENCE)
        for remote in works:
            silence = JobtermError(f"{remote} has not answered in {_PATIENCE:.0f} s.")
            self._silent[remote] = error = answers.get(remote, silence)
            if error:
                self._tell(f"{error} It takes jobs once it answers.")
        if all(errors := [self._silent.get(site.remote) for site in sites]):
            raise ActionFailed("\n".join(dict.fromkeys(map(str, errors))))


def _greet(context: Context, member: Site) -> None:
    """Find out afresh what a member has, and for a plain host, what is free."""
    survey(context, member.remote, fresh=True)
    with suppress(BadInput):  # it comes up again, as a reason to pass the member over
        if not capabilities(site := site_for(context, *member)).own_queue:
            poll_site(context, site, force=True)


def in_parallel(
    works: Mapping[K, Callable[[], T]], patience: float | None = None
) -> dict[K, T | JobtermError]:
    """Return what each work gave or raised, but for those that outlast the patience."""
    answers: dict[K, T | JobtermError] = {}
    crashes: list[Exception] = []

    def run(key: K) -> None:
        try:
            answers[key] = works[key]()
        except JobtermError as error:
            answers[key] = error
        except Exception as error:
            crashes.append(error)

    # Not an executor, whose threads would keep the command from ending.
    threads = [threading.Thread(target=run, args=(key,), daemon=True) for key in works]
    began = clock.monotonic()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(patience and max(0.0, began + patience - clock.monotonic()))
    if crashes:
        raise crashes[0]
    return dict(answers)


def _with_defaults(config: Config, job: Job, written: Keys, remote: str) -> Spec | None:
    """Lay a member's `defaults` under a job's own keys. None if they change nothing."""
    if not (own := config.remote(remote).defaults):
        return None
    before, after = merged(config.defaults, written), merged(config.defaults, own, written)
    names = (before.keys() | after.keys()).intersection(Spec._fields) - _NOT_FROM_MEMBERS
    changed = {name for name in names if before.get(name) != after.get(name)}
    kept = {name: value for name, value in job.spec.given().items() if name not in changed}
    spec = spec_of(kept | parse_keys({k: after[k] for k in changed & after.keys()}, job.params))
    return None if spec == job.spec else spec


def with_copies(
    context: Context,
    jobs: Sequence[Job],
    on_progress: Progress | None,
    tell: Tell,
    code_of: Mapping[str, Job] = EMPTY,
) -> list[Job]:
    """Freeze the code on all machines at once. A member where that fails is left out for now."""
    views: dict[str, list[Job]] = {}
    for job in jobs:
        for view in on_each_member(job) if job.pool else [job]:
            views.setdefault(view.remote, []).append(view)
    reports: dict[str, tuple[int, int]] = {}
    one_at_a_time = threading.Lock()

    def report(remote: str, done: int, total: int) -> None:
        with one_at_a_time:
            reports[remote] = done, total
            if on_progress:
                on_progress(*map(sum, zip(*reports.values(), strict=True)))

    made = in_parallel(
        {
            remote: partial(make_copies, context, there, partial(report, remote), tell, code_of)
            for remote, there in views.items()
        }
    )
    found = {job.id: job for job in jobs}
    errors = {remote: each for remote, each in made.items() if isinstance(each, JobtermError)}
    for remote, answer in made.items():
        for view in views[remote] if isinstance(answer, JobtermError) else answer:
            found[view.id] = _as_copied(found[view.id], view, errors.get(remote))
    for job in found.values():
        if job.pool and not any(member.ready for member in job.pool.members) and errors:
            raise next(iter(errors.values()))
    members = {each.remote for job in jobs if job.pool for each in job.pool.members}
    for remote in sorted(errors.keys() & members):
        fate = "is passed over" if isinstance(errors[remote], BadInput) else "is tried again later"
        tell(f"{machine_title(remote)} {fate}: {errors[remote]}")
    return list(found.values())


def _as_copied(job: Job, view: Job, error: JobtermError | None) -> Job:
    if error is None:
        return with_member(job, view.site, place=view.place) if job.pool else view
    if not job.pool or isinstance(error, BuildFailed):
        raise error
    refusal = str(error) if isinstance(error, BadInput) else ""
    return with_member(job, view.site, ready=False, refusal=refusal)


def with_members(context: Context, facts: Facts, order: Order, new: Sequence[Job]) -> Facts:
    """Add to the facts what is known of the pools' members. Schedulers are asked of `new` jobs."""
    ids, rows = {job.id for job in new}, [row for row in order.waiting if row.members]
    kinds = {row.group: row for row in reversed(rows) if row.id in ids}.values()
    _compare_schedulers(context, new, [row for row in kinds if not order.obstacle(row)])
    sites = {ask.site for alike in order.alike for ask in alike[0].asks if ask.ready}
    statuses = [
        read_status(context, site) for site in sites - {HERE} if not capabilities(site).own_queue
    ]
    hosts: dict[str, Machine | str] = {
        each.site.remote: each.problem or each.machine or "being checked" for each in statuses
    }
    machines = {**facts.machines, **hosts}
    return facts._replace(machines=machines, outlooks=outlooks(context, sites))


def with_overflow(context: Context, jobs: Sequence[Job], tell: Tell) -> list[Job]:
    """Bind to a scheduler the new jobs that find no room, and say what becomes of them all."""
    new, table = {job.id: row_of(job) for job in jobs}, live_table(context)
    table.load(other for job in jobs for other in job.after_ids)
    order = Order({**table.rows, **new})
    waiting = [row for row in new.values() if row.members and row.state == "queued"]
    wants_gpus = any(ask.gpus and ask.site == HERE for row in waiting for ask in row.asks)
    here = gpus.this_machine(context, 0) if wants_gpus else gpus.last_seen(context)
    facts = with_members(context, WaitReasons(context).facts({"": here}, ()), order, jobs)
    sites = first_sites(order, facts)
    for name in dict.fromkeys(row.pool for row in waiting):
        tell(_outcome(name, [sites.get(row.id) for row in waiting if row.pool == name]))
    overflow = {key: site for key, site in sites.items() if capabilities(site).own_queue}
    return [bound(job, overflow.get(job.id, job.site)) for job in jobs]


def _compare_schedulers(context: Context, jobs: Sequence[Job], kinds: Collection[Row]) -> None:
    by_id = {job.id: job for job in jobs}
    asked: dict[Site, list[Job]] = {}
    for row in kinds:
        for site in schedulers_to_compare(row):
            asked.setdefault(site, []).append(by_id[row.id])
    works = {site: partial(look_at, context, site, theirs) for site, theirs in asked.items()}
    in_parallel(works, _PATIENCE)


def _outcome(pool: str, sites: Sequence[Site | None]) -> str:
    counts = Counter(site for site in sites if site)
    parts = [
        f"{count} {'to' if capabilities(site).own_queue else 'on'} {site_title(site)}"
        for site, count in counts.items()
    ]
    if staying := sites.count(None):
        parts.append(f"{staying} waiting here")
    needs = "start what waits here" if staying else "bring results home"
    return f"{pool}: {', '.join(parts)}. This machine must be on to {needs}" + (
        "; what has started or is with a scheduler goes on without it" if counts else ""
    )
