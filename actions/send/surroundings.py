"""What a user should know of a job's new surroundings."""

from collections.abc import Iterator, Sequence

from jobterm.actions.launch.freezing import by_copy, has_changed
from jobterm.core.job import Job, machine_title
from jobterm.core.resolve import work_dir
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import rows_in_batches


def surroundings(old: Job, new: Job) -> Iterator[str]:
    here, there = machine_title(old.remote), machine_title(new.remote)
    if new.place.frozen:
        yield f"it runs in a copy of {new.place.project} as that is now, without ignored files"
    elif old.place.frozen or old.remote != new.remote:
        yield f"it runs in {work_dir(new)} itself, on {there}"
    if old.remote == new.remote:
        return
    if new.remote:
        yield f"it gets the login environment of {there}, env and pass_env, and no other variable"
        yield f"its results stay on {there}, until `jobterm pull`"
    else:
        yield "it gets the environment of the shell that launched it"
    if old.after_ids or old.after_steps or (old.in_sequence and old.step):
        yield f"it keeps its turn, but files that earlier jobs make on {here} do not follow it"
    if len(old.attempts) > 1:
        yield f"the logs and checkpoints of its earlier attempts stay on {here}"


def code_changes(context: Context, jobs: Sequence[Job]) -> Iterator[str]:
    """For jobs as they are before the move."""
    for sharers in by_copy(jobs).values():
        batch = context.jobs(row.id for row in rows_in_batches(context, [sharers[0].id]))
        everyone = by_copy(batch)[sharers[0].remote, sharers[0].place.frozen]
        if has_changed(context, everyone):
            yield f"the code in {sharers[0].place.project} has changed since it was launched"
