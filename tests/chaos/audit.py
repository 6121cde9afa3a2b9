"""The verdict: what jobterm says of its jobs, against what the jobs themselves wrote down."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple


class Launch(NamedTuple):
    tag: str  # the batch's name, which no other launch has
    size: int
    ids: tuple[int, ...]  # those that the client printed before it ended or was killed
    cancelled: tuple[int, ...] = ()  # while they were held, by a command that said so
    maybe_cancelled: tuple[int, ...] = ()  # by one that was killed, or that failed


class Run(NamedTuple):
    began: int  # a line of the diary
    ended: int | None = None
    code: int | None = None


def runs_in(diary, jobs):
    """By tag and id. A job writes `start TAG ID`, and later `end TAG ID CODE`.

    A task of a user's own array knows no id, and writes `_INDEX` in its place.
    """
    tasks = {
        (job["batch"], "_" + (job.get("scheduler_id") or "").partition("_")[2]): job["id"]
        for job in jobs
    }
    runs = defaultdict(list)
    for number, line in enumerate(diary.splitlines()):
        event, tag, job_id, *code = line.split()
        own = runs[tag, int(job_id) if job_id.isdigit() else tasks.get((tag, job_id), job_id)]
        if event == "start":
            own.append(Run(number))
        else:
            own[-1] = own[-1]._replace(ended=number, code=int(code[0]))
    return dict(runs)


def audit(launches, jobs, diary):
    """Every broken promise, in words. `jobs` is `ls --all --json` once the queue is empty."""
    runs = runs_in(diary, jobs)
    stored = {(job["batch"], job["id"]): job for job in jobs}
    faults = [*_launch_faults(launches, stored)]
    faults += [f"{key} ran, and is not in the store" for key in runs.keys() - stored.keys()]
    cancelled = {each for launch in launches for each in launch.cancelled}
    maybe = {each for launch in launches for each in launch.maybe_cancelled}
    for key, job in list(stored.items()):
        if job["id"] in cancelled or (job["id"] in maybe and job["state"] == "cancelled"):
            fault = _cancel_fault(stored.pop(key), runs.get(key, []))
        else:
            fault = _run_fault(job, runs.get(key, []))
        faults += [fault] if fault else []
    return faults or [*_order_faults(stored, runs), *_lock_faults(runs)]


def _launch_faults(launches, stored):
    given = Counter(job_id for launch in launches for job_id in launch.ids)
    yield from (f"the id {job_id} was given {n} times" for job_id, n in given.items() if n > 1)
    sizes = Counter(tag for tag, _ in stored)
    for launch in launches:
        if missing := [each for each in launch.ids if (launch.tag, each) not in stored]:
            yield f"{launch.tag} was acknowledged, and {missing} are lost"
        elif sizes[launch.tag] not in (0, launch.size):
            yield f"{launch.tag} has {sizes[launch.tag]} of its {launch.size} jobs"


def _cancel_fault(job, runs):
    if runs or job["state"] != "cancelled":
        return f"job {job['id']} was cancelled, is {job['state']}, and ran {len(runs)} times"
    return ""


def _run_fault(job, runs):
    said = f"job {job['id']} is {job['state']} ({job['reason']})"
    if len(runs) != 1:
        return f"{said}, and ran {len(runs)} times"
    code = runs[0].code
    if (job["state"], job["exit_code"]) != ("failed" if code else "done", code):
        return f"{said} with exit code {job['exit_code']}, but it exited {code}"
    return ""


def _order_faults(stored, runs):
    steps = defaultdict(list)
    for key, job in stored.items():
        steps[job["batch"], job["step"]] += runs[key]
    for (tag, step), own in steps.items():
        before = steps.get((tag, step - 1))
        if before and min(run.began for run in own) < max(run.ended for run in before):
            yield f"step {step} of {tag} began before step {step - 1} had ended"


def _lock_faults(runs):
    holders = sorted((own[0], key) for key, own in runs.items() if key[0].startswith("locked"))
    for (first, holder), (second, intruder) in pairwise(holders):
        if second.began < first.ended:
            yield f"{intruder} began while {holder} held their lock"
