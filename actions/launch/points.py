"""What a launch needs beyond its file to make a sweep: files that match, and earlier trials."""

import glob
import os
from collections.abc import Sequence

from jobterm.backends.base import capabilities
from jobterm.core.job import SUCCEEDED, Job
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner.context import Context


def matching_files(
    context: Context, remote: str, folder: str, pattern: str, *, offline: bool
) -> list[str]:
    """List the paths, spelled as `pattern` begins, that it matches on a machine.

    A pool's first member answers for it.
    """
    remote = next((member.remote for member in context.config.members(remote)), remote)
    if not remote:
        found = glob.glob(os.path.expanduser(pattern), root_dir=folder)
        home = os.path.expanduser("~") if pattern.startswith("~/") else ""
        return ["~" + path.removeprefix(home) if home else path for path in found]
    if offline:
        return [pattern.replace("*", "…")]
    from jobterm.backends import shell
    from jobterm.backends.transport.files import checked, quote_path

    start = "~/" if pattern.startswith("~/") else ""
    script = f"""cd {quote_path(start or folder or "~")} || exit 1
for path in {shell.glob(pattern.removeprefix(start), {})}; do
  [ ! -e "$path" ] || printf '%s\\0' "$path"
done"""
    listed = checked(context.transport(remote), script, f"match {pattern}")
    return [start + path for path in os.fsdecode(listed).split("\0")[:-1]]


def with_earlier_trials(
    context: Context, jobs: list[Job], duplicates: Sequence[tuple[Job, Row]]
) -> tuple[list[Job], dict[int, str]]:
    """Give a search's jobs its earlier ones to learn from, and say by id which have run already."""
    table = Table(context.store)
    table.load_all()
    trials = [job for job in jobs if job.is_trial and job.identity]
    wanted = {job.identity for job in trials}
    earlier = {
        row.identity: row
        for _, row in sorted(table.rows.items())
        if row.identity in wanted and row.state != "skipped"
    }
    ran = {job.id: earlier[job.identity] for job in trials if job.identity in earlier}
    by_step: dict[int, tuple[int, ...]] = {}
    for job, row in (*duplicates, *((job, ran[job.id]) for job in trials if job.id in ran)):
        if job.space or job.spec.prune:
            by_step[job.step] = (*by_step.get(job.step, ()), row.id)
    reasons = {key: f"it ran as job {row.id}" for key, row in ran.items() if row.state in SUCCEEDED}
    return [job._replace(earlier_trials=by_step.get(job.step, ())) for job in jobs], reasons


def sweep_notes(jobs: Sequence[Job]) -> list[str]:
    """Say what needs this machine to be on."""
    away = [job for job in jobs if job.remote or capabilities(job.site).own_queue]
    keys = {
        "search": any(job.space for job in away),
        **{k: any(getattr(j.spec, k) for j in away) for k in ("prune", "max_failures", "fail_if")},
    }
    used = " and ".join(f"`{key}`" for key, is_set in keys.items() if is_set)
    return [f"this machine sees to {used}, and must be on for that"] if used else []
