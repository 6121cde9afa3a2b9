"""Queueing waiting jobs on another machine instead. They keep their ids and their turn."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from jobterm.actions.apply import Done, catch_up_with, read_again, sorted_out, with_adoptions_known
from jobterm.actions.into_pool import PoolEntrance
from jobterm.actions.launch.checks import check_jobs, checked_values
from jobterm.actions.launch.duplicates import identity_of
from jobterm.actions.launch.placing import Placer, copy_token
from jobterm.actions.launch.pools import with_copies
from jobterm.actions.launch.submit import submit
from jobterm.backends.base import capabilities
from jobterm.backends.direct.host import host_name
from jobterm.backends.project.launch_code import code_in
from jobterm.backends.project.request import Tell
from jobterm.backends.registry import site_title
from jobterm.core import sending
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files.keys import merged
from jobterm.core.files.specs import parse_keys
from jobterm.core.graph import needs, takes_turns
from jobterm.core.job import HERE, WAITING, Job, Site, machine_title
from jobterm.core.pools import in_each_place, with_stay
from jobterm.core.resolve import by_copy, run_dir_of, work_dir
from jobterm.core.rows import Row, condition_sets
from jobterm.core.spec import Condition, Spec
from jobterm.runner.client import wake
from jobterm.runner.context import Context, Progress
from jobterm.runner.freezing import has_changed, make_copies, without_its_code
from jobterm.runner.live_jobs import live_table, rows_in_batches
from jobterm.runner.sites.resubmit import withdraw
from jobterm.runner.sites.status import site_lock

_NOT_YET = (
    "It stays where it is for now, and goes once that scheduler lets go, "
    "unless it has started by then"
)
Adapted = tuple[Job, list[str]]
_Placing = Callable[[Job], Job]
_NEVER_FROM_DEFAULTS = ("command", "script", "hosts")


class Sending(NamedTuple):
    jobs: list[Job]  # as they would be
    changes: list[str]
    refused: dict[str, str]  # by ref
    code_of: dict[str, Job]  # by ref, as they are now: those whose frozen code must go along
    warnings: list[str]  # to be said before anything moves


def plan_send(
    context: Context, rows: Sequence[Row], site: Site, *, new_code: bool = False
) -> Sending:
    """Work out what a send would change. It only asks the destination what it has."""
    rows, refused = sorted_out(rows, WAITING, "only a waiting job can be sent")
    refused |= {row.ref: why for row in rows if (why := _obstacle(context, row, site))}
    stored = context.jobs(row.id for row in rows if row.ref not in refused)
    plan = plan_jobs(context, stored, site, new_code=new_code)
    return plan._replace(refused=refused | plan.refused)


def plan_jobs(context: Context, stored: Sequence[Job], site: Site, *, new_code: bool) -> Sending:
    """Work out what waiting jobs would be on another site."""
    refused: dict[str, str] = {}
    outdated = {} if new_code else outdated_copies(context, stored)
    code_of: dict[str, Job] = {}
    moves, changes, warnings = [], list[str](), []
    placers = defaultdict[str, _Placing](lambda: _placing(context, site, changes.append))
    home = HERE if context.config.members(site.remote) else site
    verdicts: dict[Hashable, list[str] | BadInput] = {}  # most points of a sweep share one
    for old in stored:
        job, told = _adapted(context, old, home)
        lack = outdated.get(old.place.frozen)
        if lack == "" and job.spec.remote_dir:
            lack = "`remote_dir` takes no copy"
        if (keeps_code := lack == "") and not home.remote:
            job = job._replace(spec=job.spec._replace(snapshot=True))
        try:
            new = _settled(context, placers[old.place.frozen if keeps_code else ""](job))
        except BadInput as refusal:
            if home == site:
                raise
            refused[old.ref] = str(refusal)
            continue
        folder = "" if new.remote else work_dir(new, persistent=True)
        if (kind := (repr((new.spec, new.place)), folder, checked_values(new))) not in verdicts:
            verdicts[kind] = _checked(context, new)
        if isinstance(verdict := verdicts[kind], BadInput):
            refused[old.ref] = str(verdict)
        else:
            moves.append((old, new))
            changes += [*told, *_environment_changes(old, new, keeps_code), *verdict]
            code_of |= {old.ref: old} if keeps_code else {}
            warnings += [without_its_code(old, lack)] if lack else []
    if staying := _followers(context, [old for old, _ in moves]):
        changes.append(f"{len(staying)} left behind must wait for it, and will be submitted again")
    changes, warnings = list(dict.fromkeys(changes)), list(dict.fromkeys(warnings))
    return Sending([new for _, new in moves], changes, refused, code_of, warnings)


def _obstacle(context: Context, row: Row, site: Site) -> str:
    if not row.id:
        return "jobterm did not launch it: cancel it, and `jobterm launch` its script there"
    if row.stopping:
        return "it is being cancelled"
    if context.config.members(site.remote):
        return f"it is in the pool {row.pool} already" if row.pool == site.remote else ""
    if row.site == site and context.reaches(row) and not row.pool:
        return f"it is queued with {site_title(site)} already"
    if row.hosts and not capabilities(site).allocates:
        return "it runs on several hosts: send it to a cluster, or launch it again with other hosts"
    return ""


def _placing(context: Context, site: Site, tell: Tell) -> _Placing:
    """Return what gives jobs their folders on a site or in a pool. They share one copy."""
    placer = Placer(context, copy_token())
    if context.config.members(site.remote):
        return PoolEntrance(context, placer, site, tell).placed
    return lambda job: placer.placed(job._replace(**site._asdict(), pool=None))


def with_code_there(
    context: Context, plan: Sending, on_progress: Progress | None, tell: Tell
) -> dict[int, Job]:
    """Copy the code to where the jobs go, and return them by id."""
    copy = with_copies if any(job.pool for job in plan.jobs) else make_copies
    return {job.id: job for job in copy(context, plan.jobs, on_progress, tell, plan.code_of)}


def _settled(context: Context, job: Job) -> Job:
    return job._replace(
        run_dir=run_dir_of(job),
        machine=context.machine_id,
        machine_name=host_name(),
        visible_gpus=None,
        identity=job.identity and identity_of(job),
    )


def _checked(context: Context, job: Job) -> list[str] | BadInput:
    try:
        return check_jobs(context, [job])
    except BadInput as refusal:
        return refusal


def _followers(context: Context, jobs: Sequence[Job]) -> list[Row]:
    rows = live_table(context).rows
    leaving = [rows[job.id] for job in jobs if job.id in rows and sending.is_with_scheduler(job)]
    sites = {row.site for row in leaving}
    return sending.followers(leaving, (row for row in rows.values() if row.site in sites))


def send(
    context: Context,
    rows: Sequence[Row],
    site: Site,
    on_progress: Progress | None = None,
    *,
    new_code: bool = False,
) -> Done:
    """Send jobs to a site. The code goes first, so no job is queued where it could not run."""
    rows = with_adoptions_known(context, rows)
    if catch_up_with(context, rows):  # a hold by the scheduler's own tool must go along
        rows = read_again(context, rows)
    plan = plan_send(context, rows, site, new_code=new_code)
    notes, refused = plan.changes, plan.refused
    for warning in plan.warnings:
        context.warn(warning)
    wanted = with_code_there(context, plan, on_progress, notes.append)
    stored = context.jobs(wanted)
    for source in dict.fromkeys(job.site for job in stored):
        leaving = {job.id: wanted[job.id] for job in stored if job.site == source}
        with site_lock(context, source) if capabilities(source).own_queue else nullcontext():
            refused |= _leave(context, source, leaving)
    wake(context)
    with_adoptions_known(context, rows)  # their old sites' records must let go of them
    moved = [job for job in context.jobs(wanted) if job.ref not in refused]
    submitted = submit(context, moved)
    refused |= {ref: f"it failed there: {why}" for ref, why in submitted.refused.items()}
    sent = [row for row in rows if row.id in wanted]
    return Done.of(sent, refused, notes + submitted.notes if moved else [])


def _leave(context: Context, source: Site, wanted: dict[int, Job]) -> dict[str, str]:
    """Take jobs from their site to their new one, and return why some stay, by ref."""
    refused: dict[str, str] = {}
    lead = next(iter(wanted.values()))
    reason = f"being sent to {lead.pool.name if lead.pool else site_title(lead.site)}"
    staying = {row.id for row in _followers(context, context.jobs(wanted))}

    def leaving(job: Job) -> Job:
        if why := _changed_meanwhile(job, source):
            refused[job.ref] = why
            return job
        if job.id in staying:
            return sending.sent(job, job, "being taken back, to wait for a job that is leaving")
        return sending.sent(with_stay(job), wanted[job.id], reason)

    jobs = context.store.update([*wanted, *staying], leaving)
    wake(context)  # the runner goes on with it if this command does not
    why = _NOT_YET
    try:
        refused |= withdraw(context, live_table(context).rows, [j for j in jobs if j.sending])
    except ActionFailed as error:
        why = f"{error} {why}"
    now = context.jobs(wanted)
    refused |= {job.ref: why for job in now if job.sending}
    return {job.ref: refused[job.ref] for job in now if job.ref in refused}


def _changed_meanwhile(job: Job, source: Site) -> str:
    if job.state not in WAITING:
        return f"it is {job.state} by now"
    if job.site != source or job.attempt.stop:
        return "another command has just changed it"
    if sending.is_with_scheduler(job) and not job.attempt.scheduler_id:
        return "its submission is not confirmed yet: try again after the next poll"
    return ""


def _adapted(context: Context, job: Job, site: Site) -> Adapted:
    changes = []
    for step in (_with_defaults, _resources, _conditions):
        job, told = step(context, job, site)
        changes += told
    return job, changes


def _with_defaults(context: Context, job: Job, site: Site) -> Adapted:
    """Replace what the job had from one remote's `defaults` with the other's."""
    config, there = context.config, machine_title(site.remote)
    if site.remote == job.remote or job.spec.script:
        return job, []
    old, new = (
        parse_keys(merged(config.defaults, config.remote(name).defaults), job.params)
        for name in (job.remote, site.remote)
    )
    values: dict[str, Any] = {}
    for key in (old.keys() | new.keys()).intersection(Spec._fields) - {*_NEVER_FROM_DEFAULTS}:
        own = getattr(job.spec, key)
        before, after = ((Spec._field_defaults | keys)[key] for keys in (old, new))
        if hasattr(own, "items"):
            value = {**after, **{k: v for k, v in own.items() if before.get(k) != v}}
        else:
            value = after if own == before else own
        if value != own:
            values[key] = value
    told = f"{', '.join(sorted(values))}: now from the config's defaults for {there}"
    return job._replace(spec=job.spec._replace(**values)), [told] if values else []


def _resources(context: Context, job: Job, site: Site) -> Adapted:
    spec, there, told = job.spec, machine_title(site.remote), []
    allocates, did_allocate = capabilities(site).allocates, capabilities(job.site).allocates
    if spec.gpu_ids and (allocates or site.remote != job.remote):
        told.append(f"gpu_ids = {list(spec.gpu_ids)} becomes gpus = {len(spec.gpu_ids)}")
        spec = spec._replace(gpu_ids=(), gpus=len(spec.gpu_ids))
    if allocates and spec.gpu_memory:
        told.append(f"gpu_memory becomes gpus = {spec.gpu_count}: a scheduler gives whole GPUs")
        spec = spec._replace(gpu_memory=None, gpus=spec.gpu_count)
    if allocates and spec.hosts:
        told.append(f"hosts becomes nodes = {len(spec.hosts)}")
        spec = spec._replace(hosts=(), nodes=len(spec.hosts))
    if allocates and spec.discard_under:
        told.append("discard_under is dropped: it is for direct jobs")
        spec = spec._replace(discard_under=None)
    if allocates and not did_allocate and not spec.time:
        told.append("it has no time, so the scheduler's own limit applies: `edit --time` sets one")
    if spec.gpu_type and allocates != did_allocate:
        told.append(f"gpu_type = {spec.gpu_type} must now be a name that {there} knows")
    if spec.lock:
        told.append(f"the lock '{spec.lock}' now keeps it apart from jobs on {there} alone")
    return job._replace(spec=spec), told


def _conditions(context: Context, job: Job, site: Site) -> Adapted:
    """Drop each `wait_for` that has held already, or that watches the old machine."""
    sets, there, told = condition_sets(job), machine_title(site.remote), []
    met = [each for name, each in sets.items() if context.store.is_marked(job.batch_id, name)]

    def carried(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        if not conditions or conditions in met:
            return ()
        if any(each.gpu_free or each.pid_exit for each in conditions):
            told.append(
                f"wait_for is dropped: it waits for something on {machine_title(job.remote)}"
            )
            return ()
        if site.remote != job.remote and any(each.log or each.file for each in conditions):
            told.append(f"wait_for now looks for its files on {there}")
        return conditions

    spec = job.spec._replace(wait_for=carried(job.spec.wait_for))
    return job._replace(spec=spec, batch_wait_for=carried(job.batch_wait_for)), told


def _environment_changes(old: Job, new: Job, keeps_code: bool) -> Iterator[str]:
    """Say what differs on the new machine: the folder, the variables and the files."""
    here, there = machine_title(old.remote), machine_title(new.remote)
    if keeps_code:
        yield (
            f"it runs the code of its launch, though {new.place.project} has changed since:"
            " --new-code takes that as it is now"
        )
    elif new.place.frozen:
        yield f"it runs in a copy of {new.place.project} as that is now, without ignored files"
    elif old.place.frozen or old.remote != new.remote:
        yield f"it runs in {work_dir(new)} itself, on {there}"
    if old.pool:
        yield f"it leaves the pool {old.pool.name}"
    if new.pool:
        yield "on a remote member it gets the login environment, env and pass_env, and no other"
    elif old.remote == new.remote:
        return
    elif new.remote:
        yield f"it gets the login environment of {there}, env and pass_env, and no other variable"
        if not old.shares_files:
            yield f"its results stay on {there}, until `jobterm pull`"
    else:
        yield "it gets the environment of the shell that launched it"
    if not old.shares_files and (needs(old) or (takes_turns(old) and old.step)):
        yield f"it keeps its turn, but files that earlier jobs make on {here} do not follow it"
    if len(old.attempts) > 1:
        yield f"the logs and checkpoints of its earlier attempts stay on {here}"


def outdated_copies(context: Context, jobs: Sequence[Job]) -> dict[str, str]:
    """Find the jobs' copies that differ from the project by now, each with why it cannot be had."""
    found = {}
    for (remote, folder), sharers in by_copy(jobs).items():
        batch = in_each_place(context.jobs(r.id for r in rows_in_batches(context, [sharers[0].id])))
        if sharers[0].place.fingerprint and has_changed(context, by_copy(batch)[remote, folder]):
            found[folder] = ""
            try:
                code_in(context.transport(remote), folder)
            except ActionFailed as error:
                found[folder] = str(error)
    return found
