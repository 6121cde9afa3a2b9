"""Running ended jobs again, under the same ids and in the same run folders."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from jobterm.actions import control, edit
from jobterm.actions.apply import (
    Done,
    adopted_away,
    catch_up_with,
    read_again,
    with_adoptions_known,
)
from jobterm.actions.launch.checks import check_jobs, check_members, nowhere, refuse_shared_paths
from jobterm.actions.launch.existing_results import some_paths
from jobterm.actions.launch.placing import copy_token
from jobterm.backends.base import capabilities
from jobterm.backends.direct.host import host_name
from jobterm.backends.project.request import Tell
from jobterm.core import sending, transitions
from jobterm.core.errors import ActionFailed, BadInput, did_you_mean
from jobterm.core.files.changes import as_changed
from jobterm.core.files.keys import Keys
from jobterm.core.files.queuefile import find_step
from jobterm.core.graph import Graph, has_edges, past_failures, ran_behind
from jobterm.core.job import ACTIVE, ENDED, HERE, SUCCEEDED, UNSUCCESSFUL, WAITING, Job, Site
from jobterm.core.logs.warnings import OUTDATED
from jobterm.core.pools import as_at, in_each_place, on_each_member, with_member, with_stay
from jobterm.core.resolve import by_copy, filled, on_rank
from jobterm.core.rows import Row
from jobterm.core.schedulers import leaves_order_to_jobterm
from jobterm.core.spec import EMPTY
from jobterm.core.text import spelled_ids
from jobterm.runner.client import wake
from jobterm.runner.context import Context, Progress
from jobterm.runner.freezing import (
    files_to_copy,
    freeze_request,
    has_changed,
    has_project,
    make_copies,
)
from jobterm.runner.live_jobs import live_table, rows_in_batches

if TYPE_CHECKING:
    from jobterm.backends.project.ownership import Copy

__all__ = ["CodeChanged", "Resumption", "resume"]
Code = Literal["", "new", "same"]


class Resumption(NamedTuple):
    start_from: str = ""
    fresh: bool = False
    code: Code = ""
    flags: Keys = EMPTY
    rerun: bool = False  # the jobs that succeeded too
    dry_run: bool = False
    params: Mapping[str, str] = EMPTY
    to: Site | None = None  # where to go on. With no backend, a job of that machine keeps its own.


def resume(
    context: Context, rows: Sequence[Row], how: Resumption, on_progress: Progress | None = None
) -> Done:
    if how.rerun and how.start_from:
        raise BadInput("--rerun is for just these jobs, and --start-from for whole steps: drop one")
    rows = with_adoptions_known(context, rows)
    if refused := adopted_away(rows):
        ours = [row for row in rows if row.ref not in refused]
        gone = Done.of([], refused)
        return resume(context, ours, how, on_progress).plus(gone) if ours else gone
    queued_elsewhere = (row.id for row in rows if row.id and capabilities(row.site).own_queue)
    if catch_up_with(context, rows_in_batches(context, queued_elsewhere)):
        rows = read_again(context, rows)
    stalled = [row for row in rows if row.holder == "scheduler" and not how.start_from]
    if not stalled:
        return _run_again(context, rows, how, on_progress)
    rest = [row for row in rows if row.holder != "scheduler"]
    again = Done.of([], {})
    wanted = ENDED if how.rerun else UNSUCCESSFUL
    if any(row.state in wanted for row in rest):  # first, as it may ask which code to use
        again = _run_again(context, rest, how, on_progress)
    if how.dry_run:
        return again.plus(Done.of(stalled, {}))
    return again.plus(_edit_and_release(context, stalled, how))


def _run_again(
    context: Context, rows: Sequence[Row], how: Resumption, on_progress: Progress | None
) -> Done:
    if foreign := [row for row in rows if not row.id]:
        from jobterm.actions.repeat_foreign import repeat

        anew, heirs = repeat(
            context, foreign, how.flags, rerun=how.rerun, dry_run=how.dry_run, sets=bool(how.params)
        )
        own = list({row.id: row for row in (*rows, *heirs) if row.id}.values())
        return anew.plus(resume(context, own, how, on_progress)) if own else anew
    batches = _with_their_batches(context, rows)
    due = _from_step(batches, how.start_from) if how.start_from else _unfinished(rows, batches)
    if how.rerun:
        due = sorted([*due, *(r for r in rows if r.state in SUCCEEDED)], key=lambda row: row.id)
    if not due:
        return Done.of([], _nothing_to_do(rows))
    asked = {row.id for row in rows}
    added = [row for row in due if row.id not in asked and not how.start_from]
    leaving = {row.id for row in due if _goes_elsewhere(row, how.to)}
    jobs, notes = _with_new_keys(context, due, how, {row.id for row in added}, leaving)
    notes += _overwritten(jobs, how) + _partial_arrays(jobs)
    notes += [f"{row.id} {row.label} is resumed too, as it must come first" for row in added[:5]]
    notes += _new_parameters(due, jobs)
    outdated = _outdated(context, batches, due)
    notes += [f"job {job_id}: {why}" for job_id, why in outdated.items()]
    staying, going = ([j for j in jobs if (j.id in leaving) == goes] for goes in (False, True))
    moved = _elsewhere(context, going, how, on_progress, notes.append) if going else {}
    if how.dry_run:
        return Done.of(due, {}, notes + _code_to_choose(context, jobs, batches, how.code))
    if any(job.place.frozen for job in staying):
        staying, remarks = _with_code_everywhere(context, staying, batches, how.code, on_progress)
        jobs, notes = sorted(staying + going, key=lambda job: job.id), notes + remarks
    if outdated:
        context.store.update(
            list(outdated), lambda job: job._replace(warnings=(outdated[job.id], *job.warnings))
        )
    if not any(capabilities(job.site).own_queue for job in (*jobs, *moved.values())):
        _requeue(context, jobs, how, batches, moved)
        return Done.of(due, {}, notes)
    from jobterm.actions.launch.submit import submit
    from jobterm.runner.sites.resubmit import needing, withdraw_with_followers

    before = live_table(context).rows
    jobs = _requeue(context, jobs, how, batches, moved)
    del staying, going  # thousands of jobs as they were
    withdraw_with_followers(
        context, [before[r.id] for r in needing(context, due) if r.id in before]
    )
    submitted = submit(context, jobs)
    return Done.of(due, submitted.refused, notes + submitted.notes)


def _with_their_batches(context: Context, rows: Sequence[Row]) -> list[Row]:
    """Read the jobs' batches, holding only once each row that has not changed."""
    known = {row.id: row for row in rows}
    return [known[r.id] if known.get(r.id) == r else r for r in rows_in_batches(context, known)]


def _new_parameters(before: Sequence[Row], after: Sequence[Job]) -> list[str]:
    """Point out a `--set` that adds a parameter, as a misspelt one does."""
    had = {name for row in before for name in row.params}
    added = sorted({name for job in after for name in job.params} - had)
    return [f"'{name}' is a new parameter.{did_you_mean(name, had)}" for name in added if had]


def _outdated(context: Context, batches: Sequence[Row], due: Sequence[Row]) -> dict[int, str]:
    """Warn, by id, of the steps that ran on whatever had succeeded, which is about to change."""
    behind = context.jobs(row.id for row in ran_behind(batches, {row.id for row in due}))
    why = OUTDATED + ": `jobterm resume {} --rerun` updates it"
    warnings = ((job, why.format(job.id)) for job in behind if job.ended_steps)
    return {job.id: warning for job, warning in warnings if warning not in job.warnings}


def _goes_elsewhere(row: Row, to: Site | None) -> bool:
    """Tell whether the job must move. One of a pool leaves it for the machine that is named."""
    if to is None or (row.pool and to.remote == row.pool):
        return False
    return bool(row.pool) or to.remote != row.remote or to.backend not in ("", row.backend)


def _elsewhere(
    context: Context, jobs: Sequence[Job], how: Resumption, on_progress: Progress | None, tell: Tell
) -> dict[int, Job]:
    """Get the code and the checkpoints to `how.to`, and return the jobs as they will be there."""
    from jobterm.actions.resume_elsewhere import make_ready, plan_elsewhere

    assert how.to is not None
    afresh = {job.id for job in jobs if how.fresh or job.state in SUCCEEDED}
    plan = plan_elsewhere(context, jobs, how.to, afresh, new_code=how.code == "new")
    for change in plan.changes:
        tell(change)
    if how.dry_run:
        return {}
    if plan.code_of and not how.code:
        raise CodeChanged(_which_code(next(iter(plan.code_of.values()))))
    return make_ready(context, [j for j in jobs if j.id not in afresh], plan, on_progress, tell)


def _overwritten(jobs: Sequence[Job], how: Resumption) -> list[str]:
    """Say which results the jobs that have succeeded, or start afresh, will write over."""
    afresh = [j for j in jobs if j.state in SUCCEEDED or (how.fresh and j.attempt.started)]
    named = [
        filled(job, path).replace(job.run_dir, "{run_dir}")
        for job in afresh
        for path in (job.spec.creates, *job.spec.outputs, job.spec.checkpoint)
        if path
    ]
    if not (named or any(job.state == "done" for job in afresh)):
        return []
    ids = spelled_ids(job.id for job in afresh)
    who = f"job {ids} starts" if len(afresh) == 1 else f"jobs {ids} start"
    what = f"{some_paths(named)}, and whatever else was" if named else "whatever was"
    return [f"{who} afresh, and may overwrite {what} written before; earlier logs stay"]


def _partial_arrays(jobs: Sequence[Job]) -> list[str]:
    """Warn of a script that counts its array's tasks, and would now see only some."""
    counts = Counter((job.batch_id, job.step) for job in jobs)
    notes = (
        f"{job.spec.script} reads ${name}, which will describe only the resumed tasks: if it "
        "shares its work by that, cancel them and resume the whole array with --rerun"
        for job in jobs
        if (name := job.attempt.handle.get("array_variable"))
        and counts[job.batch_id, job.step] < int(job.attempt.handle["array_size"])
    )
    return list(dict.fromkeys(notes))


def _code_to_choose(
    context: Context, jobs: Sequence[Job], batches: Sequence[Row], code: Code
) -> list[str]:
    """Say, for a dry run, whether the real one would stop to ask which code to use."""
    if code or not (copies := by_copy([job for job in jobs if job.place.fingerprint])):
        return []
    sharers = by_copy(in_each_place(context.jobs(row.id for row in batches)))
    if any(has_project(sharers[k][0]) and has_changed(context, sharers[k]) for k in copies):
        return ["the code has changed since the launch, so it will need --new-code or --same-code"]
    return []


def _with_new_keys(
    context: Context,
    rows: Sequence[Row],
    how: Resumption,
    unchanged: Collection[int],
    leaving: Collection[int],
) -> tuple[list[Job], list[str]]:
    """Apply the flags and check the jobs as at a launch. Notes come only if there are flags."""
    flags = edit.with_ids(context, how.flags)
    jobs = [
        job if job.id in unchanged else edit.with_changes(job, flags, how.params)
        for job in context.jobs(row.id for row in rows)
    ]
    staying = [job for job in jobs if job.id not in leaving]
    staying, notes = check_members(context, staying) if flags else (staying, [])
    notes += check_jobs(context, staying)
    jobs = list(({job.id: job for job in jobs} | {job.id: job for job in staying}).values())
    if how.params:
        refuse_shared_paths(jobs, nowhere)
    if "after" in flags:
        edit.refuse_cycles(context, jobs)
    return jobs, notes if flags else []


def _edit_and_release(context: Context, rows: Sequence[Row], how: Resumption) -> Done:
    """Resume jobs that their scheduler holds, such as one that went over its memory."""
    changes = how.flags or how.params
    edited = edit.edit(context, rows, how.flags, how.params) if changes else Done.of(rows, {})
    released = control.release(context, edited.rows)
    return released._replace(refused=edited.refused | released.refused)


def _unfinished(rows: Sequence[Row], batches: Sequence[Row]) -> list[Row]:
    """List those that did not succeed, and the same of what they need in their batch."""
    wanting = [row for row in rows if row.state in UNSUCCESSFUL or row.holder == "dependency"]
    graph = Graph({row.id: row for row in batches})

    def needed(row: Row) -> list[int]:
        ids = () if row.state in SUCCEEDED else graph.needed(row)
        return [each for each in ids if graph.jobs[each].batch_id == row.batch_id]

    chosen = graph.upstream((row.id for row in wanting), needed)
    due = (row for row in batches if row.id in chosen and row.state in UNSUCCESSFUL)
    return sorted(due, key=lambda row: row.id)


def _from_step(batches: Sequence[Row], step: str) -> list[Row]:
    if len({row.batch if row.identity else row.batch_id for row in batches}) > 1:
        raise BadInput("--start-from is for one batch, and these jobs are of several")
    first = find_step({row.step: row.step_name or row.name for row in batches}, step)
    later = sorted((row for row in batches if row.step >= first), key=lambda row: row.id)
    ended = [row for row in later if row.state in ENDED]
    for row in later if ended else ():
        submitted = row.state in WAITING and row.submit_attempted and row.holder != "dependency"
        if row.state in ACTIVE or (submitted and row.step > ended[0].step):
            raise ActionFailed(
                f"{row.id} {row.label} is still {row.state}, and would not come after step "
                f"{first}: cancel it or wait for it, then resume"
            )
    return ended


def _nothing_to_do(rows: Sequence[Row]) -> dict[str, str]:
    """Say, by ref, why each job is not resumed. The finished steps of a batch share one line."""
    them = "it" if len(rows) == 1 else "them"
    finished = f"nothing failed; `--rerun` runs {them} again, and may overwrite the results"
    if len({row.step for row in rows}) > 1:
        finished += "; `--start-from STEP` runs only that step and the later ones"
    return {row.ref: finished if row.state in SUCCEEDED else _still(row) for row in rows}


def _still(row: Row) -> str:
    return f"it is still {row.state}" + (f": {row.reason}" if row.reason else "")


def _requeue(
    context: Context, jobs: list[Job], how: Resumption, batches: list[Row], moved: Mapping[int, Job]
) -> list[Job]:
    wanted, first = {job.id: job for job in jobs}, min(job.step for job in jobs)
    # The user has chosen to go on past an earlier failure.
    passed = how.start_from and any(r.step < first and r.state in UNSUCCESSFUL for r in batches)
    freed = [r.id for r in batches if passed and r.step >= first and r.state in WAITING]
    at_once = not (moved or passed) and all(map(_goes_at_once, jobs))

    def again(job: Job) -> Job:
        job = past_failures(job) if passed else job
        new = wanted.get(job.id)
        if new is None:
            return job
        if job.attempt.token != new.attempt.token:
            raise ActionFailed(f"job {job.id} has just been resumed by another command")
        job = as_changed(job, new)._replace(
            place=new.place, machine=context.machine_id, machine_name=host_name()
        )
        job = transitions.requeue(job, fresh=how.fresh or job.state in SUCCEEDED)
        if job.id in moved:
            return sending.sent(with_stay(job), moved[job.id], "")
        return job.with_attempt(submit_attempted=True) if at_once else job

    saved = context.store.update([*wanted, *freed], again)
    wake(context)
    return saved


def _goes_at_once(job: Job) -> bool:
    """Tell whether nothing can keep it from its scheduler, which saves writing its file again."""
    in_turn = has_edges(job) or job.undrawn or job.spec.pack or job.pool or job.needs
    has_queue = capabilities(job.site).own_queue and not leaves_order_to_jobterm(job.backend)
    return has_queue and not in_turn


class CodeChanged(BadInput):
    """The code has changed since the launch. Resume again with `code` set to the user's choice."""


def _with_code_everywhere(
    context: Context,
    jobs: Sequence[Job],
    batches: Sequence[Row],
    code: Code,
    on_progress: Progress | None,
) -> tuple[list[Job], list[str]]:
    """Apply `with_code`, to a pool's jobs at home too. Other members get new code from there."""
    found, notes = with_code(context, jobs, batches, code, on_progress)
    after = {job.id: with_member(job, job.site, place=job.place) for job in found}
    changed = [j for j in jobs if j.pool and j.place.fingerprint != after[j.id].place.fingerprint]
    homes = [as_at(job, HERE) for job in changed if job.site != HERE]
    for home in with_code(context, homes, batches, "new", on_progress)[0] if homes else ():
        after[home.id] = with_member(after[home.id], HERE, place=home.place)
    for job in changed:
        for site in {view.site for view in on_each_member(job)} - {HERE, job.site}:
            after[job.id] = with_member(after[job.id], site, ready=False)
    return list(after.values()), notes


def with_code(
    context: Context,
    jobs: Sequence[Job],
    batches: Sequence[Row],
    code: Code,
    on_progress: Progress | None,
) -> tuple[list[Job], list[str]]:
    """Give resumed jobs their old copy of the code or a new one. Return them, and notes."""
    from jobterm.backends.project.carry import bring_results_along
    from jobterm.backends.project.ownership import read_copies

    everyone = by_copy(in_each_place(context.jobs(row.id for row in batches)))
    found = {job.id: job for job in jobs}
    notes: list[str] = []
    copies = {
        key: read_copies(context.transport(key[0]), [key[1]])[key[1]] for key in by_copy(jobs)
    }
    stale = [k for k in copies if _needs_copy(context, everyone[k], copies[k], code, notes.append)]
    for key in stale:
        folder = f"{os.path.dirname(key[1])}/{copy_token()}"
        # With all who shared the old copy, so that the new one has the same links.
        here = {job.id: job for job in jobs if (job.remote, job.place.frozen) == key}
        sharers = [here.get(job.id, job)._replace(state="queued") for job in everyone[key]]
        moved = [job._replace(place=job.place._replace(frozen=folder)) for job in sharers]
        moved = make_copies(context, moved, on_progress, notes.append)
        for remote, old, new in _copies_on_each_host(sharers, moved):
            notes += bring_results_along(context.transport(remote), old, new)
        for job in moved:
            if job.id in here:
                found[job.id] = found[job.id]._replace(place=job.place)
    return list(found.values()), list(dict.fromkeys(notes))


def _needs_copy(
    context: Context, sharers: Sequence[Job], copy: "Copy", code: Code, tell: Tell
) -> bool:
    from jobterm.backends.project.ownership import some_of
    from jobterm.backends.project.persistent import lost_from_persistent

    job = sharers[0]
    if code == "new" or not job.place.fingerprint:  # a batch that was all skipped has no copy
        return True
    code = code if has_project(job) else "same"
    request, transport = freeze_request(context, sharers), context.transport(job.remote)
    missing = copy.missing() + lost_from_persistent(transport, request, job.place.source_dir)
    if code == "same" and copy.files and copy.placed is not None and not missing:
        return False
    if not has_changed(context, sharers):
        if copy.files is None:
            return True
        if copy.placed is None:
            missing += [name for name in files_to_copy(context, sharers) if name not in copy.files]
        if missing:
            tell(f"its copy of the code had lost {some_of(missing)}, so it was made again")
        return bool(missing)
    if copy.files is None or (copy.placed and not copy.files):
        raise BadInput(f"its copy of the code, {job.place.frozen}, is gone: add --new-code")
    lost = f"its copy of the code has lost {some_of(missing)}" if missing else ""
    if code == "same":
        if lost:  # the job may have removed them itself
            tell(f"{lost}: if the job needs that, resume it with --new-code")
        return False
    raise CodeChanged(_which_code(job) + (lost and f", though {lost}"))


def _which_code(job: Job) -> str:
    return (
        f"the code in {job.place.project} has changed since {job.batch} was launched: "
        "add --new-code to run it as it is now, or --same-code to run it as it was"
    )


def _copies_on_each_host(old: Sequence[Job], new: Sequence[Job]) -> set[tuple[str, str, str]]:
    """List the remote, the old copy and the new one, for each host of these jobs."""
    return {
        (
            on_rank(was, rank).remote,
            on_rank(was, rank).place.frozen,
            on_rank(now, rank).place.frozen,
        )
        for was, now in zip(old, new, strict=True)
        for rank in range(len(was.spec.hosts) or 1)
    }
