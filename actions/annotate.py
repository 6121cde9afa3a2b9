"""Tags, notes and goals. No backend knows of them, so a job in any state takes them."""

from collections.abc import Callable, Sequence

from jobterm.actions.apply import Done, read_again
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files import values
from jobterm.core.files.changes import with_flags
from jobterm.core.job import Job
from jobterm.core.rows import Row
from jobterm.core.spec import Spec
from jobterm.runner.context import Context

_LONGEST_NOTE = 2000


def tag(
    context: Context, rows: Sequence[Row], add: Sequence[str] = (), remove: Sequence[str] = ()
) -> Done:
    added, removed = values.tags(add), {each.lower() for each in values.tags(remove)}

    def tagged(spec: Spec) -> Spec:
        kept = (each for each in spec.tags if each.lower() not in removed)
        return spec._replace(tags=values.tags([*kept, *added]))

    def change(job: Job) -> Job:
        sending = job.sending and job.sending._replace(spec=tagged(job.sending.spec))
        return job._replace(spec=tagged(job.spec), sending=sending)

    lacking = [row for row in rows if removed.isdisjoint(each.lower() for each in row.tags)]
    if removed and not added and len(lacking) == len(rows):
        hint = did_you_mean(min(removed), {each for row in rows for each in row.tags})
        raise BadInput(f"none of these jobs has the tag '{min(removed)}'.{hint}")
    return _change(context, rows, change)


def note(context: Context, rows: Sequence[Row], text: str) -> Done:
    """Replace the jobs' note. An empty one takes it away."""
    if len(text) > _LONGEST_NOTE:
        raise BadInput(f"a note has at most {_LONGEST_NOTE:,} characters: keep the rest in a file")
    return _change(context, rows, lambda job: job._replace(note=text.strip()))


def set_goal(context: Context, rows: Sequence[Row], goal: str) -> Done:
    """Change what the jobs are ranked by, and find each one's best step anew."""
    from jobterm.actions.view.curves import with_whole_metrics

    def change(job: Job) -> Job:
        job = with_flags(job, {"goal": goal})
        if to := job.sending:
            job = job._replace(sending=to._replace(spec=to.spec._replace(goal=job.spec.goal)))
        return job._replace(best_goal="", best_step=None, best_metrics={})

    done = _change(context, rows, change)
    with_whole_metrics(context, read_again(context, done.rows), best=True)
    return done


def _change(context: Context, rows: Sequence[Row], change: Callable[[Job], Job]) -> Done:
    if ids := [row.id for row in rows if row.id]:
        context.store.update(ids, change)
    why = "jobterm did not launch it, so keeps no record of it"
    return Done.of(rows, {row.ref: why for row in rows if not row.id})
