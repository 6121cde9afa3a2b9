"""What a job's keys become on another machine, each change with a line that tells of it."""

from typing import Any

from jobterm.core.files.keys import merged
from jobterm.core.files.specs import parse_keys
from jobterm.core.job import Job, Site, machine_title
from jobterm.core.rows import condition_sets
from jobterm.core.spec import Condition, Spec
from jobterm.runner.context import Context

Adapted = tuple[Job, list[str]]
_NEVER_FROM_DEFAULTS = ("command", "script", "hosts")


def adapted(context: Context, job: Job, site: Site) -> Adapted:
    changes = []
    for step in (_with_defaults, _resources, _gates):
        job, told = step(context, job, site)
        changes += told
    return job, changes


def _with_defaults(context: Context, job: Job, site: Site) -> Adapted:
    """What it had from one remote's `defaults` gives way to the other's."""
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
    if spec.gpu_ids and (site.scheduled or site.remote != job.remote):
        told.append(f"gpu_ids = {list(spec.gpu_ids)} becomes gpus = {len(spec.gpu_ids)}")
        spec = spec._replace(gpu_ids=(), gpus=len(spec.gpu_ids))
    if site.scheduled and spec.gpu_memory:
        told.append(f"gpu_memory becomes gpus = {spec.gpu_count}: a scheduler gives whole GPUs")
        spec = spec._replace(gpu_memory=None, gpus=spec.gpu_count)
    if site.scheduled and spec.hosts:
        told.append(f"hosts becomes nodes = {len(spec.hosts)}")
        spec = spec._replace(hosts=(), nodes=len(spec.hosts))
    if site.scheduled and spec.discard_under:
        told.append("discard_under is dropped: it is for direct jobs")
        spec = spec._replace(discard_under=None)
    if site.scheduled and not job.site.scheduled and not spec.time:
        told.append("it has no time, so the scheduler's own limit applies: `edit --time` sets one")
    if spec.gpu_type and site.scheduled != job.site.scheduled:
        told.append(f"gpu_type = {spec.gpu_type} must now be a name that {there} knows")
    if spec.lock:
        told.append(f"the lock '{spec.lock}' now keeps it apart from jobs on {there} alone")
    return job._replace(spec=spec), told


def _gates(context: Context, job: Job, site: Site) -> Adapted:
    """A `wait_for` that has held already, or that watches the old machine, does not go along."""
    gates, there, told = condition_sets(job), machine_title(site.remote), []
    opened = [each for name, each in gates.items() if context.store.is_marked(job.batch_id, name)]

    def carried(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
        if not conditions or conditions in opened:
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
