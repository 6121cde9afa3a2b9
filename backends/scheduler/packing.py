"""Running a sweep's points inside a few of a scheduler's jobs, the workers.

A worker is an ordinary job to the engine, and is known only from its points' handles. It takes a
point by making the file `claims/TOKEN`, which only one can do. jobterm takes one back the same way.
"""

import json
import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from hashlib import blake2b
from itertools import cycle
from shlex import join, quote

from jobterm.backends.base import Control, Submission
from jobterm.backends.scheduler import submit
from jobterm.backends.scheduler.control import give_order
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import batch_folder, by_folder, library_path, script_path
from jobterm.backends.scheduler.listing import DROPPED
from jobterm.backends.scheduler.polling import statuses
from jobterm.backends.scheduler.records import unless_adopted
from jobterm.backends.scheduler.session import Parcel
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.build import ScriptOptions, run_script
from jobterm.backends.script.library import library_text
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import Status, outcome, sighting
from jobterm.core.job import ACTIVE, ENDED, WAITING, Attempt, Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir, filled
from jobterm.core.spec import Pack, Spec

_TAKEN_BACK, _UNNAMED = "jobterm", "unnamed"  # claims that name no worker
_SLACK = 60  # seconds for a worker to start, and to stop
_POINT = ScriptOptions(watchdog=True, packed=True)
_CANNOT = {
    "script": "give the program as a `command`",
    "tasks": "a point is one process on one node",
    "warn": "a worker cannot pass a warning on",
}


def refusals(job: Job) -> dict[str, str]:
    found = {key: fix for key, fix in _CANNOT.items() if getattr(job.spec, key)}
    found |= {"nodes": _CANNOT["tasks"]} if job.spec.node_count > 1 else {}
    pack = job.spec.pack or Pack()
    if pack.time and job.spec.time and pack.time < job.spec.time + _SLACK:
        found["time"] = "give `pack` a time that is over a minute longer than a point's"
    return {key: f"`{key}` does not work with this `pack`: {fix}." for key, fix in found.items()}


def workers_for(points: Sequence[Job], first: int = 1) -> list[Job]:
    """Build the jobs that will run these points, which ask for the same. Ids are only keys."""
    lead = points[0]
    spec, pack = lead.spec, lead.spec.pack or Pack()
    slots = 1 if spec.lock else min(pack.slots, len(points), spec.max_parallel or pack.slots)
    count = min(pack.workers, math.ceil(len(points) / slots))
    count = min(count, spec.max_parallel // slots) if spec.max_parallel else count
    rounds = math.ceil(len(points) / (count * slots))
    time = pack.time or (spec.time and 60 * math.ceil((rounds * spec.time + 2 * _SLACK) / 60))
    # A point is begun only while it can end, or if it has no limit, while the worker can.
    window = max(1, round(time - (spec.time or 0) - _SLACK / 2)) if time else 0
    own_gpus = 0 if spec.gpu_memory else spec.gpu_count
    folder, name = batch_folder(lead), _name(points)
    script = f"{folder}/{_scripts().name('worker.sh')}"
    limits = (slots, own_gpus, window, spec.max_failures or 0)
    asked = Spec(
        command=("bash", script, folder, name, *map(str, limits)),
        cwd=spec.cwd,
        remote_dir=spec.remote_dir,
        gpus=own_gpus * slots or spec.gpu_count or spec.gpus,
        gpu_type=spec.gpu_type,
        cpus=(spec.cpus or 1) * slots,
        memory=spec.memory and spec.memory * slots,
        time=time,
        **{key: getattr(spec, key) for key in ("pass_env", "lock", "wait_for", "slurm", "condor")},
    )
    shared = _unlinked(lead)._replace(name=f"{lead.step_name or lead.name}-worker", spec=asked)
    return [_worker(shared, -first - n, f"{name}{n:04x}") for n in range(count)]


def _unlinked(job: Job) -> Job:
    """Drop a job's edges: jobterm hands a packed step over only when its turn has come."""
    unordered = job._replace(in_sequence=False, stop_on_failure=False, state="queued", holder="")
    return unordered._replace(after_steps=(), after_ids=(), behind_ids=(), axes=(), step_name="")


def _worker(like: Job, key: int, token: str, **attempt: str | Mapping[str, str]) -> Job:
    first = Attempt(token=token, submit_attempted=True, folder_version=like.attempt.folder_version)
    worker = like._replace(
        id=key, run_dir=f"{batch_folder(like)}/workers/{token}", attempts=(first,)
    )
    return worker.with_attempt(**attempt)


def _name(points: Sequence[Job]) -> str:
    """Name a pack. One that is submitted again after a cut gets the same workers."""
    tokens = " ".join(job.attempt.token for job in points)
    return blake2b(tokens.encode(), digest_size=6).hexdigest()


def worker_code() -> str:
    return shell_file("claims", __file__) + shell_file("worker", __file__)


def _scripts() -> SharedScripts:
    return SharedScripts({"worker.sh": f"#!/bin/bash\n{library_text()}{worker_code()}"})


def _likeness(job: Job) -> Hashable:
    spec = job.spec
    options = (filled(job, str(value)) for value in (*spec.slurm.values(), *spec.condor.values()))
    asked = (
        spec.pack,
        spec.gpus,
        spec.gpu_type,
        spec.gpu_memory,
        spec.cpus,
        spec.memory,
        spec.time,
    )
    return batch_folder(job), job.step, asked, *options


def packs_of(jobs: Iterable[Job]) -> list[list[Job]]:
    packs: dict[Hashable, list[Job]] = {}
    for job in jobs:
        packs.setdefault(_likeness(job), []).append(job)
    return list(packs.values())


def submit_pack(dialect: Dialect, submission: Submission) -> dict[int, Observation]:
    """Send the scripts of one pack's points, and then queue their workers."""
    points = submission.jobs
    folder, workers = batch_folder(points[0]), workers_for(points)
    listed = (f"{j.attempt.token} {j.attempt.number}\n" for j in points)
    shared = {
        f"{folder}/packs/{_name(points)}": "".join(listed),
        library_path(points[0]): library_text(),
        **{f"{folder}/{name}": text for name, text in _scripts().files.items()},
    }
    files = Parcel([folder]).add(shared.items())
    files.add((script_path(job), _point_script(job)) for job in points)
    script = f"install_files {quote(folder)} && mkdir -p {quote(folder)}/claims || exit 1"
    dialect.session.ask(script, "send a sweep's points", files=files, timeout=600)
    seen = submit.submit(dialect, Submission(workers, (), submission.environments))
    if not (taken := [(w, seen[w.id]) for w in workers if seen[w.id].scheduler_id]):
        return dict.fromkeys((job.id for job in points), seen[workers[0].id])
    known = json.dumps([[w.attempt.token, s.scheduler_id, dict(s.handle)] for w, s in taken])
    handle = {"workers": known, "pack": _name(points)}
    keys = cycle(word.scheduler_id for _, word in taken)
    return {job.id: Observation("queued", scheduler_id=next(keys), handle=handle) for job in points}


def _point_script(job: Job) -> str:
    devices = None if job.spec.gpu_count else ""
    return run_script(job, _POINT._replace(devices=devices, library=library_path(job)))


def known_workers(points: Iterable[Job]) -> dict[str, list[Job]]:
    """Rebuild, by pack, the workers that the scheduler has taken for these points."""
    found: dict[str, list[Job]] = {}
    keys = iter(range(-1, -(10**9), -1))
    for job in points:
        handle = job.attempt.handle
        if "pack" in handle and handle["pack"] not in found:
            like = _unlinked(job)._replace(spec=Spec(command=("bash",)))
            found[handle["pack"]] = [
                _worker(like, next(keys), token, scheduler_id=key, handle=facts)
                for token, key, facts in json.loads(handle["workers"])
            ]
    return found


def details(job: Job) -> dict[str, str]:
    workers = (each for pack in known_workers([job]).values() for each in pack)
    return {"workers": " ".join(each.attempt.scheduler_id for each in workers)}


def observe_points(
    dialect: Dialect,
    points: Sequence[Job],
    workers: Mapping[str, Sequence[Job]],
    seen: Mapping[int, Observation],
) -> dict[int, Observation]:
    """Judge points by their own notes. `seen` is what the scheduler has just said of `workers`."""
    points = [job for job in points if "pack" in job.attempt.handle]
    if not points:
        return {}
    lines = (
        f"{batch_folder(j)}/claims\t{j.attempt.token}\t{j.attempt.number}\t{j.run_dir}\n"
        for j in points
    )
    packs = {job.attempt.handle["pack"]: batch_folder(job) for job in points}
    script = shell_file("poll", __file__) + shell_file("packs", __file__)
    script += "".join(f"{join(['count_claims', folder, name])}\n" for name, folder in packs.items())
    script += "claimed_points | print_statuses || exit 1"
    answer = dialect.session.ask(script, "read a sweep's points", data=os.fsencode("".join(lines)))
    claims = dict(title.split()[1:] for title in answer if title.startswith("claim "))
    notes, crews = statuses(answer), {name: _Crew(workers[name], seen) for name in packs}
    results = {}
    for job in points:
        name, token = job.attempt.handle["pack"], job.attempt.token
        if token in claims:
            own = notes.get(token, {}).get(job.attempt.number, {})
            results[job.id] = crews[name].claimed(job, claims[token], own)
        else:
            results[job.id] = crews[name].unclaimed(job, answer[f"pack {name}"].split()[0] != "0")
    spare = [
        worker
        for name, crew in crews.items()
        if answer[f"pack {name}"].split()[1] == "0"
        for worker in crew.waiting
    ]
    if spare:
        give_order(dialect, spare, Control("cancel"))
    return results


class _Crew:
    """One pack's workers, as the scheduler last saw them. One that it gave no word of is live."""

    def __init__(self, workers: Sequence[Job], seen: Mapping[int, Observation]) -> None:
        self._by_token = {
            w.attempt.token: (w, seen.get(w.id, Observation("queued"))) for w in workers
        }
        self._live = [word for _, word in self._by_token.values() if not _is_gone(word)]
        pairs = self._by_token.values()
        self.waiting = [w for w, word in pairs if word.state in WAITING and not _is_gone(word)]

    def claimed(self, job: Job, claim: str, status: Status) -> Observation:
        if claim == _UNNAMED and self._live:
            return Observation("queued", "starting")
        if claim in (_TAKEN_BACK, _UNNAMED):  # a worker names itself before it runs a point
            return Observation("cancelled") if job.attempt.stop else DROPPED
        token, _, attempt = claim.partition(".")
        worker, word = self._by_token.get(token, (job, Observation("running")))
        key = worker.attempt.scheduler_id
        gone = _is_gone(word) or word.attempt > int(attempt or 0)
        ended = outcome(job, status)
        if ended and not (gone and word.state != "done" and (ended.exit_code or 0) > 128):
            return ended._replace(scheduler_id=key)
        if not gone:
            return (
                sighting(status)._replace(scheduler_id=key)
                if status
                else Observation("queued", "starting")
            )
        if not status:
            return DROPPED
        last = next((each for each in word.earlier if each.attempt == int(attempt)), word)
        reason = f"its worker {key} ended: {last.reason or last.state}"
        return sighting(status)._replace(
            state="failed", reason=reason, cause=last.cause or "node", scheduler_id=key
        )

    def unclaimed(self, job: Job, any_claimed: bool) -> Observation:
        if self._live:
            running = sum(word.state in ACTIVE for word in self._live)
            busy = f"waiting for a worker: {running} of {len(self._live)} run"
            return Observation(
                "queued", busy if running else f"no worker runs yet: {self._live[0].reason}"
            )
        words = [word for _, word in self._by_token.values()]
        if all(word.state == "cancelled" for word in words):
            return Observation("cancelled", "its workers were cancelled outside jobterm")
        if any_claimed:
            return DROPPED  # so that it is submitted again, with new workers
        why = words[0].reason or "`pack` needs a filesystem that the nodes share"
        return Observation("failed", f"its workers ended before they ran any point: {why}")


def _is_gone(word: Observation) -> bool:
    return word.state in ENDED or "missing" in word.handle


def refused_order(points: Sequence[Job], order: Control) -> dict[str, str]:
    """Answer an order that no worker takes. A held point has left its workers already."""
    fix = "cancel it, and resume it later" if order.verb == "pause" else "hold it first"
    why = f"a packed point cannot be given `{order.verb}` once its workers are queued: {fix}"
    return {} if order.verb == "release" else {job.ref: why for job in points}


def control_points(dialect: Dialect, points: Sequence[Job], order: Control) -> dict[str, str]:
    """Take waiting points back from their workers, and leave orders for the running ones."""
    if order.verb not in ("cancel", "hold", "signal"):
        return refused_order(points, order)
    lines = [unless_adopted(points), shell_file("claims", __file__), shell_file("packs", __file__)]
    for folder, members in by_folder(points).items():
        lines.append(f"mkdir -p {quote(folder)} && cd {quote(folder)} && mkdir -p claims signals")
        for job in members:
            token, stop = job.attempt.token, job.attempt.stop_signal or "TERM"
            what = {
                "cancel": f"cancel {stop} {quote(attempt_dir(job))}/status",
                "signal": f"signal {order.signal}",
                "hold": "",
            }
            lines.append(f"{order.verb}_point {token} {what[order.verb]}")
    started = dialect.session.ask("\n".join(["section started", *lines]), "reach its workers")
    late = set(started["started"].split())
    return {job.ref: "it has already started" for job in points if job.attempt.token in late}
