"""What must be true of jobs before they are queued or changed. Each check raises BadInput."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence

from jobterm.backends.base import capabilities
from jobterm.core.errors import BadInput
from jobterm.core.files.keys import keys_with_role
from jobterm.core.graph import stops_without_waiting
from jobterm.core.job import HERE, Job, Member, Pool, Site
from jobterm.core.machine import Machine
from jobterm.core.placeholders import RESERVED, names_in
from jobterm.core.policy.resources import shortages
from jobterm.core.pools import as_at, bound, passed_over, refusals, with_edits
from jobterm.core.resolve import filled, is_inside, persistent_path, work_dir
from jobterm.core.rows import Row, row_of
from jobterm.core.sending import alone
from jobterm.runner import gpus
from jobterm.runner.context import Context
from jobterm.runner.sites.status import read_status

Where = Callable[[Job, str], str]  # a prefix that points at a job's key in its file
_GPU_LIST_LASTS = 3600.0
_OPTION_TABLES = sorted(keys_with_role("options"))


def nowhere(job: Job, key: str) -> str:
    return ""


def check_jobs(
    context: Context, jobs: Sequence[Job], where: Where = nowhere, *, offline: bool = False
) -> list[str]:
    """Refuse jobs that cannot run, and return what the user should know about the others."""
    if any(job.space or job.spec.prune for job in jobs):
        _require_optuna()
    notes: list[str] = []
    for job in _one_of_each_kind(job for job in jobs if not job.pool):
        notes += _check_on_site(context, job, where, offline)
    for job in {work_dir(job, persistent=True): job for job in jobs if not job.remote}.values():
        notes += _check_folder(job, job.step > jobs[0].step or bool(job.after_ids), where)
    if frozen := [job for job in _one_of_each_kind(jobs) if job.place.frozen]:
        from jobterm.actions.launch.freeze_checks import unfrozen_notes

        notes += unfrozen_notes(frozen)
    return list(dict.fromkeys(notes))


def _require_optuna() -> None:
    from importlib.util import find_spec

    if not find_spec("optuna"):
        raise BadInput(
            "`search` and `prune` need Optuna: pip install 'jobterm[search]', "
            "or pipx inject jobterm optuna"
        )


def check_members(
    context: Context, jobs: Sequence[Job], where: Where = nowhere, *, offline: bool = False
) -> tuple[list[Job], list[str]]:
    """Mark the members that cannot take a pool's job, and refuse a job that none can.

    Returns the jobs, and what the user should know.
    """
    notes: list[str] = []
    known: dict[Hashable, Pool] = {}
    checked = []
    for job in jobs:
        if job.pool and (kind := (id(job.pool), id(job.spec), checked_values(job))) not in known:
            pool = with_edits(job)
            verdicts = [_check_member(context, job, each, offline) for each in pool.members]
            notes += [note for _, said in verdicts for note in said]
            known[kind] = pool._replace(members=tuple(member for member, _ in verdicts))
            if all(each.refusal for each in known[kind].members):
                reasons = (f"{name}: {why}" for name, why in refusals(known[kind]).items())
                heading = f"{where(job, 'remote')}no member of {pool.name} can take {job.name}:"
                raise BadInput("\n  ".join([heading, *reasons]))
            notes += passed_over(known[kind])
        checked.append(job._replace(pool=known[kind]) if job.pool else job)
    return checked, list(dict.fromkeys(notes))


def _check_member(
    context: Context, job: Job, member: Member, offline: bool
) -> tuple[Member, list[str]]:
    if not (member.place.root and (member.ready or member.refusal)):
        return member, []  # it could not be placed, or is checked once it answers
    there = as_at(job, member.site) if member.site == HERE else bound(job, member.site)
    try:
        notes = _check_on_site(context, alone(there), nowhere, offline)
    except BadInput as error:
        why = str(error).removeprefix(f"{job.name} can never start: ").replace("\n", " ")
        return member._replace(ready=False, refusal=why), []
    needs_copy = member.place.frozen or there.spec.python_env
    return member._replace(refusal="", ready=member.ready or not needs_copy), notes


def _check_on_site(context: Context, job: Job, where: Where, offline: bool) -> list[str]:
    notes: list[str] = []
    if refused := context.backend(job.site).refusals(job):
        raise BadInput("\n".join(where(job, key) + why for key, why in refused.items()))
    if job.site == HERE:
        notes += _check_fit(context, job, where)
    elif not (capabilities(job.site).allocates or offline):
        for host in job.spec.hosts or [job.remote]:
            notes += _verdict(job, _host_as_seen(context, job, Site(host)), where)
    return notes


def _one_of_each_kind(jobs: Iterable[Job]) -> list[Job]:
    """Keep one of the jobs that differ in nothing that is checked, as a sweep's points do."""
    return list({(id(job.spec), checked_values(job)): job for job in jobs}.values())


def checked_values(job: Job) -> Hashable:
    """All that can make the verdicts on two jobs with one spec and one folder differ."""
    spec = job.spec
    devices = spec.env.get("CUDA_VISIBLE_DEVICES", "")
    options = (value for key in _OPTION_TABLES for value in getattr(spec, key).values())
    templates = (*options, spec.gpu_type, devices)
    values = tuple(filled(job, each) for each in templates if isinstance(each, str))
    return job.remote, job.backend, job.batch_wait_for, stops_without_waiting(job), values


def _check_fit(context: Context, job: Job, where: Where) -> list[str]:
    row, machine = row_of(job), gpus.this_machine(context, _GPU_LIST_LASTS)
    if _unfit(job, row, machine):
        machine = gpus.look_here(context)
    return _verdict(job, machine, where)


def _host_as_seen(context: Context, job: Job, site: Site) -> Machine | None:
    """Return a host as last seen, or afresh if the job does not fit. None if it is silent."""
    known = read_status(context, site).machine
    if known and not _unfit(job, row_of(job), known):
        return known
    from jobterm.runner.sites.poll import poll_site

    status = poll_site(context, site, force=True)
    return None if status.problem else status.machine


def _verdict(job: Job, machine: Machine | None, where: Where) -> list[str]:
    row = row_of(job)
    if machine is None:
        return []
    if machine.has_driver and machine.gpu_problem and row.gpus:
        return [f"the GPUs cannot be seen, so GPU jobs wait: {machine.gpu_problem}"]
    for key, problem in _unfit(job, row, machine).items():
        raise BadInput(f"{where(job, key)}{job.name} can never start: {problem}")
    devices = filled(job, job.spec.env.get("CUDA_VISIBLE_DEVICES", ""))
    if machine.gpus and devices not in ("", "-1", ",".join(map(str, job.spec.gpu_ids))):
        raise BadInput(
            f"{where(job, 'env')}env sets CUDA_VISIBLE_DEVICES, which would put {job.name} on "
            f"a GPU that is not reserved for it: drop it, and set gpu_ids (--gpu-ids {devices})"
        )
    if machine.gpus and "CUDA_VISIBLE_DEVICES=" in repr((job.spec.command, job.spec.setup)):
        return [f"{job.name} sets CUDA_VISIBLE_DEVICES itself, which reserves nothing: use gpu_ids"]
    if machine.gpus and not row.gpus and job.spec.gpus is None:
        return ["a job that asks for no GPU sees none: --gpus 1 gives it one (--gpus 0 hides this)"]
    return []


def _unfit(job: Job, row: Row, machine: Machine) -> dict[str, str]:
    """By job key, why it can never start there."""
    there = {gpu.number for gpu in machine.gpus}
    for conditions in (job.batch_wait_for, job.spec.wait_for):
        if conditions and not any(there.issuperset(each.gpu_free) for each in conditions):
            absent = min(set(conditions[0].gpu_free) - there)
            return {"wait_for": f"wait_for names GPU {absent}, which {machine.name} does not have"}
    return shortages(row, machine)


def _check_folder(job: Job, may_come_later: bool, where: Where) -> list[str]:
    folder = work_dir(job, persistent=True)
    if os.path.isdir(folder) or is_inside(folder, job.run_dir):
        return []
    if may_come_later:
        return [f"{where(job, 'cwd')}{folder} is not there yet; {job.name} needs it when it starts"]
    raise BadInput(f"{where(job, 'cwd')}the folder {folder} does not exist: make it, or mend cwd")


def refuse_shared_paths(jobs: Sequence[Job], where: Where) -> None:
    for key in ("creates", "log"):
        owners: dict[tuple[str, str], Job] = {}
        for job in jobs:
            if template := getattr(job.spec, key):
                other = owners.setdefault((job.remote, persistent_path(job, template)), job)
                if other is not job:
                    differing = (n for n, v in job.params.items() if other.params.get(n) != v)
                    axis = next(differing, "name" if other.name != job.name else "id")
                    typos = sorted(names_in(template) - {*job.params, *RESERVED})
                    typo = f" {{{typos[0]}}} is no parameter." if typos else ""
                    raise BadInput(
                        f"{where(job, key)}'{other.label}' and '{job.label}' share the {key} path "
                        f"{filled(job, template)}: put {{{axis}}} in it.{typo}"
                    )
