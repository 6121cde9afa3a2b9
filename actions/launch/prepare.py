"""Everything that a launch would do, worked out with nothing changed."""

from collections.abc import Sequence
from typing import NamedTuple

from jobterm.actions.launch.checks import check_jobs, check_members, refuse_shared_paths
from jobterm.actions.launch.placing import Placer, copy_token, numbered, visible_gpus, with_tasks
from jobterm.actions.launch.request import Request
from jobterm.backends.environment import launching_environment
from jobterm.backends.limits import machine_cpus, own_cpus
from jobterm.core import clock, transitions
from jobterm.core.errors import BadInput
from jobterm.core.files.drafts import Drafts, draft_jobs
from jobterm.core.files.queuefile import find_step
from jobterm.core.files.steps import Overrides
from jobterm.core.graph import named_ids, with_point_edges
from jobterm.core.job import HERE, Job
from jobterm.core.pools import bound, sharing_files
from jobterm.core.resolve import filled, persistent_path
from jobterm.core.rows import Row
from jobterm.core.schedulers import BACKENDS
from jobterm.runner.context import Context


class Prepared(NamedTuple):
    jobs: list[Job]  # queued, held or skipped; numbered as if nobody else launched first
    duplicates: list[tuple[Job, Row]]  # left out, each with the live job that it would repeat
    already_done: int  # how many are skipped because their `creates` is there
    notes: list[str]
    environment: dict[str, str]


def prepare(context: Context, request: Request, *, offline: bool = False) -> Prepared:
    """Expand, place and check a launch. With `offline`, as for a preview, no remote is asked."""
    queue, now = request.queue, clock.now()

    def find_files(remote: str, folder: str, pattern: str) -> list[str]:
        from jobterm.actions.launch.points import matching_files

        return matching_files(context, remote, folder, pattern, offline=offline)

    drafts = draft_jobs(queue, _with_job_ids(context, request), context.config, find_files)
    environment = launching_environment() | dict(request.environment)
    jobs = _placed(context, drafts, offline=offline)
    jobs = _as_asked(context, request, jobs if offline else with_tasks(context, jobs), environment)
    unchosen = _unchosen_steps(request, jobs)
    jobs, duplicates = _without_duplicates(context, request, jobs, unchosen)
    jobs = numbered(context, jobs, context.store.next_id(), now)

    def where(job: Job, key: str) -> str:
        return queue.where(job.step, key)

    due = [job for job in jobs if job.step not in unchosen]
    _check_after(context, due, request)
    due, remarks = check_members(context, due, where, offline=offline)
    remarks += check_jobs(context, due, where, offline=offline)
    refuse_shared_paths(due, where)
    due, done, replaced = _already_made(context, due, rerun=request.rerun, offline=offline)
    checked = {job.id: job for job in due}
    jobs = _with_shared_files(context, [checked.get(job.id, job) for job in jobs])
    remarks += replaced + _shared_checkpoints(due)
    if any(job.each_steps or job.ended_steps for job in jobs):
        jobs = with_point_edges(jobs, (job._replace(id=row.id) for job, row in duplicates))
    if any(job.is_trial or job.spec.max_failures or job.spec.fail_if for job in due):
        from jobterm.actions.launch.points import sweep_notes, with_earlier_trials

        remarks += sweep_notes(due)
        if request.queue.path and any(job.is_trial for job in due):
            jobs, ran = with_earlier_trials(context, jobs, duplicates)
            done |= {} if request.rerun else ran
    reasons = [unchosen.get(job.step) or done.get(job.id) for job in jobs]
    jobs = [_with_state(job, why, request, now) for job, why in zip(jobs, reasons, strict=True)]
    notes = drafts.warnings + (remarks if len(done) < len(due) else [])
    return Prepared(jobs, duplicates, len(done), notes, environment)


def _placed(context: Context, drafts: Drafts, *, offline: bool) -> list[Job]:
    placer = Placer(context, copy_token(), offline=offline)
    if not any(map(context.config.members, {job.remote for job in drafts.jobs})):
        return [placer.placed(job) for job in drafts.jobs]
    from jobterm.actions.launch.pools import PoolPlacer

    pools = PoolPlacer(context, placer, drafts.warnings.append, offline=offline)
    return [pools.placed(job, drafts.written[job.step]) for job in drafts.jobs]


def _with_shared_files(context: Context, jobs: list[Job]) -> list[Job]:
    """Have files follow the work if the launch uses a pool, or comes after one that does."""
    if not any(job.pool for job in jobs):
        if not (earlier := {other for job in jobs for other in named_ids(job)}):
            return jobs
        from jobterm.core.store.table import Table

        (table := Table(context.store)).load(earlier)
        if not any(row.shares_files for row in table.rows.values()):
            return jobs
    return [sharing_files(job) for job in jobs]


def _with_job_ids(context: Context, request: Request) -> Overrides:
    """Turn the JOBS of `--after` into ids."""
    keys = request.overrides.keys
    if "after" not in keys:
        return request.overrides
    from jobterm.actions.edit import ids_for_after

    return request.overrides._replace(keys={**keys, "after": ids_for_after(context, keys["after"])})


def _as_asked(
    context: Context, request: Request, jobs: list[Job], environment: dict[str, str]
) -> list[Job]:
    if request.batch is not None:
        name = _batch_name(request.batch)
        jobs = [job._replace(batch=name, joins_batch=True) for job in jobs]
    if origins := tuple(request.origins):
        each = [(one,) for one in origins] if len(origins) == len(jobs) else [origins] * len(jobs)
        jobs = [job._replace(origins=own) for job, own in zip(jobs, each, strict=True)]
    if request.skip_wait:
        specs = {id(job.spec): job.spec._replace(wait_for=()) for job in jobs}
        jobs = [job._replace(batch_wait_for=(), spec=specs[id(job.spec)]) for job in jobs]
    if (visible := visible_gpus(context, environment)) is not None:
        jobs = [job._replace(visible_gpus=visible) if job.site == HERE else job for job in jobs]
    if not context.config.local.cpus and own_cpus() != machine_cpus():
        mask = tuple(sorted(own_cpus()))
        jobs = [job._replace(cpu_mask=mask) if job.site == HERE else job for job in jobs]
    return jobs


def _batch_name(name: str) -> str:
    """Refuse a name that, as JOBS, would mean something else."""
    is_ref = ":" in name and name.partition(":")[0] in BACKENDS
    if name == "last" or is_ref or not name.strip("0123456789,- "):
        raise BadInput(f"--batch: '{name}' cannot name a batch: use a word such as ablation")
    return name


def _unchosen_steps(request: Request, jobs: Sequence[Job]) -> dict[int, str]:
    """Why each step that is not to run is skipped."""
    names = {job.step: job.step_name or job.name for job in jobs}
    first = find_step(names, request.start_from) if request.start_from else 0
    only = {find_step(names, word) for word in request.only}
    skipped = {step: "not chosen by --only" for step in names if only and step not in only}
    skipped |= {step: f"before --start-from {request.start_from}" for step in names if step < first}
    if len(skipped) == len(names):
        raise BadInput("--only and --start-from leave no step to run: drop one of them")
    return skipped


def _without_duplicates(
    context: Context, request: Request, jobs: list[Job], unchosen: dict[int, str]
) -> tuple[list[Job], list[tuple[Job, Row]]]:
    if not request.queue.path:
        return jobs, []
    from jobterm.actions.launch.duplicates import behind_duplicates, identity_of, live_duplicates

    jobs = [job._replace(identity=identity_of(job)) for job in jobs]
    chosen = [job for job in jobs if job.step not in unchosen]
    live = {} if request.allow_duplicate else live_duplicates(context, chosen)
    if not live:
        return jobs, []
    duplicates = [(job, live[job.identity]) for job in chosen if job.identity in live]
    return behind_duplicates(
        [job for job in jobs if job.identity not in live], duplicates
    ), duplicates


def _check_after(context: Context, jobs: Sequence[Job], request: Request) -> None:
    for job in {job.step: job for job in jobs if job.after_ids}.values():
        for other in job.after_ids:
            if context.store.layout.batch_of(other) is None:
                raise BadInput(
                    f"{request.queue.where(job.step, 'after')}after: there is no job {other}. "
                    "Give a step's name, or an id from `jobterm ls --all`."
                )


def _already_made(
    context: Context, jobs: list[Job], *, rerun: bool, offline: bool
) -> tuple[list[Job], dict[int, str], list[str]]:
    """Return the jobs, why one need not run by id, and notes on what others will write over.

    A pool's job whose result is on a member is bound to it, so that the result comes home.
    """
    makers = [
        job for job in jobs if job.spec.creates and not job.undrawn and not (offline and job.remote)
    ]
    if not makers:
        return jobs, {}, []
    from jobterm.actions.launch.existing_results import existing_results, on_members, some_paths

    found = existing_results(context, makers)
    wanting = [job for job in makers if job.pool and found.get(job.id) != "result"]
    sites = {} if offline else on_members(context, wanting)
    found.update(dict.fromkeys(sites, "result"))
    paths = {job.id: filled(job, job.spec.creates) for job in makers if job.id in found}
    whole = {key: path for key, path in paths.items() if found[key] == "result"}
    notes = []
    if torn := [path for key, path in paths.items() if key not in whole]:
        notes.append(f"written by a job that has not succeeded, so run again: {some_paths(torn)}")
    if rerun and whole:
        return jobs, {}, [*notes, f"--rerun will overwrite {some_paths(whole.values())}"]
    jobs = [bound(job, sites.get(job.id, job.site)) for job in jobs]
    return jobs, {key: f"{path} exists" for key, path in whole.items()}, notes


def _shared_checkpoints(jobs: Sequence[Job]) -> list[str]:
    """Warn of each pattern that would let one job resume from another's checkpoint."""
    owners: dict[tuple[str, str], Job] = {}
    notes: dict[str, str] = {}
    for job in jobs:
        pattern = job.spec.checkpoint
        if not pattern or pattern in notes:
            continue
        other = owners.setdefault((job.remote, persistent_path(job, pattern)), job)
        if other is not job:
            axis = next((n for n, v in job.params.items() if other.params.get(n) != v), "id")
            notes[pattern] = (
                f"'{other.label}' and '{job.label}' share the checkpoint pattern {pattern}, so one "
                f"may resume from the other's: put {{{axis}}} in it, or save under {{run_dir}}"
            )
    return list(notes.values())


def _with_state(job: Job, skipped: str | None, request: Request, now: float) -> Job:
    if skipped:
        return transitions.end_unstarted(job._replace(undrawn=False), "skipped", skipped, now)
    return transitions.hold(job) if request.hold else job
