"""Packing where the nodes see none of the submit machine's files, so that no claim can be made.

Each worker is sent a fixed share of the points. Nothing is heard of them until it has ended.
"""

import json
import os
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends.base import Control, Submission
from jobterm.backends.scheduler import packing, polling, submit
from jobterm.backends.scheduler.control import give_order
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.listing import DROPPED
from jobterm.backends.scheduler.records import unless_adopted
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import Status, outcome, sighting
from jobterm.core.job import ACTIVE, ENDED, Job
from jobterm.core.observation import Observation
from jobterm.core.spec import Pack

_NO_CHECKPOINT = (
    "`checkpoint` does not work with `pack` where files are transferred, which loses their times: "
    "drop one of the two."
)


def is_in_share(job: Job) -> bool:
    return "share" in job.attempt.handle


def submit_shares(dialect: Dialect, points: Submission) -> dict[int, Observation]:
    """Queue workers for one pack's points, each with its share in its run folder."""
    if any(job.spec.checkpoint for job in points.jobs):
        return {job.id: Observation("failed", _NO_CHECKPOINT) for job in points.jobs}
    shares = _dealt(dialect, points.jobs)
    workers = [_worker(token, share, n) for n, (token, share) in enumerate(shares.items(), 1)]
    files: dict[str, str] = {}
    for worker, share in zip(workers, shares.values(), strict=True):
        own = {
            "list": "".join(f"{job.attempt.token} {job.attempt.number}\n" for job in share),
            "worker.sh": shell_file("processes") + packing.worker_code(),
            **dialect.share_files(worker, share, ScriptOptions(watchdog=True)),
        }
        files |= {f"{worker.run_dir}/{name}": text for name, text in own.items()}
    script = f"install_files {quote(batch_folder(workers[0]))} || exit 1"
    dialect.session.ask(script, "send a sweep's points", files=files, timeout=600)
    loads = {w.id: points._replace(jobs=shares[w.attempt.token]) for w in workers}
    seen = submit.submit(dialect, Submission(workers, (), points.environments, shares=loads))
    results: dict[int, Observation] = {}
    for worker, share in zip(workers, shares.values(), strict=True):
        word, token = seen[worker.id], worker.attempt.token
        if key := word.scheduler_id:
            known = json.dumps([[token, key, dict(word.handle)]])
            handle = {"workers": known, "pack": token, "share": str(len(share))}
            word = Observation("queued", scheduler_id=key, handle=handle)
        results |= dict.fromkeys((job.id for job in share), word)
    return results


def _dealt(dialect: Dialect, points: Sequence[Job]) -> dict[str, list[Job]]:
    """Deal the points out, by worker's token. After a cut, the deal that was noted first stands."""
    tokens = [worker.attempt.token for worker in packing.workers_for(points)]
    deal = (f"{job.attempt.token} {tokens[at % len(tokens)]}\n" for at, job in enumerate(points))
    folder = quote(batch_folder(points[0]))
    script = f"""umask 077; mkdir -p {folder} && cd {folder} && {{ echo; cat; }} >>shares || exit 1
section shares; cat shares"""
    answer = dialect.session.ask(script, "share out a sweep", data=os.fsencode("".join(deal)))
    pairs = (line.split() for line in reversed(answer["shares"].splitlines()))
    holders = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
    shares: dict[str, list[Job]] = {}
    for job in points:
        shares.setdefault(holders[job.attempt.token], []).append(job)
    return shares


def _worker(token: str, share: Sequence[Job], number: int) -> Job:
    spec = share[0].spec
    lead = share[0]._replace(spec=spec._replace(pack=(spec.pack or Pack())._replace(workers=1)))
    [worker] = packing.workers_for([lead, *share[1:]], first=number)
    command = ("bash", "{run_dir}/share.sh", *worker.spec.command[3:])
    run_dir = f"{os.path.dirname(worker.run_dir)}/{token}"
    worker = worker._replace(spec=worker.spec._replace(command=command), run_dir=run_dir)
    return worker.with_attempt(token=token)


def observe_points(
    dialect: Dialect,
    points: Sequence[Job],
    workers: Mapping[str, Sequence[Job]],
    seen: Mapping[int, Observation],
) -> dict[int, Observation]:
    """Judge points by their worker, and once that has ended by the notes that it brought back."""
    results, over = dict[int, Observation](), []
    for token, share in _by_worker(points).items():
        [worker] = workers[token]
        word = seen.get(worker.id)
        if word and word.state in ENDED:
            over.append((worker, word, share))
        elif word and "missing" not in word.handle:
            runs = "runs; its points are reported when it ends"
            why = runs if word.state in ACTIVE else f"waits: {word.reason}"
            results |= {job.id: Observation("queued", f"its worker {why}") for job in share}
        elif word and worker.attempt.handle.get("missing") is None:  # to count the time from
            known = [[token, worker.attempt.scheduler_id, {**worker.attempt.handle, **word.handle}]]
            noted = Observation("queued", handle={"workers": json.dumps(known)})
            results |= dict.fromkeys((job.id for job in share), noted)
    if not over:
        return results
    ended = [job for *_, share in over for job in share]
    lines = "".join(f"{j.attempt.token}\t{j.attempt.number}\t0\t{j.run_dir}\n" for j in ended)
    script = shell_file("poll", __file__)
    script += "".join(f"[ ! -e {_withdrawn(w)} ] || section {w.attempt.token}\n" for w, *_ in over)
    script += (
        """{ awk -v mark="$mark" '{ print mark "\\t" $0 }'; echo "$mark."; } | print_statuses"""
    )
    answer = dialect.session.ask(script, "read a sweep's points", data=os.fsencode(lines))
    notes = polling.statuses(answer)
    for worker, word, share in over:
        own = [notes.get(job.attempt.token, {}).get(job.attempt.number, {}) for job in share]
        is_untried = any(own) or worker.attempt.token in answer  # a point with no notes
        for job, status in zip(share, own, strict=True):
            results[job.id] = _judged(job, status, word, is_untried=is_untried)
    return results


def _judged(job: Job, status: Status, worker: Observation, *, is_untried: bool) -> Observation:
    ended = outcome(job, status)
    if ended and (worker.state == "done" or (ended.exit_code or 0) <= 128):
        return ended
    if job.attempt.stop:
        return Observation("cancelled")
    if is_untried and not status:
        return DROPPED  # so that it is submitted again, with a new worker
    if worker.state == "cancelled":
        return Observation("cancelled", "its worker was cancelled outside jobterm")
    reason = f"its worker {job.attempt.scheduler_id} ended: {worker.reason or worker.state}"
    begun = sighting(status) if status else Observation("failed")
    return begun._replace(state="failed", reason=reason, cause=worker.cause or "node")


def control_points(dialect: Dialect, points: Sequence[Job], order: Control) -> dict[str, str]:
    """Withdraw the points' workers, so that the rest of each share is dealt again.

    One that runs would take its finished points' results with it, so all must be cancelled.
    """
    if order.verb not in ("cancel", "hold"):
        return packing.refused_order(points, order)
    workers = {token: own[0] for token, own in packing.known_workers(points).items()}
    listing = polling.look(dialect, list(workers.values()))
    failures, due = dict[str, str](), []
    for token, share in _by_worker(points).items():
        live, size = listing.live(workers[token]), int(share[0].attempt.handle["share"])
        if live and (live.state not in ACTIVE or (order.verb == "cancel" and len(share) == size)):
            due.append(workers[token])
        elif live or order.verb == "hold":
            why = f"its worker has started, and stops only if all its {size} points are cancelled"
            failures |= {job.ref: why for job in share}
    if due:
        marks = "".join(f": >{_withdrawn(worker)}\n" for worker in due)
        dialect.session.ask(unless_adopted(points) + marks, "reach its workers")
        kept = give_order(dialect, due, Control("cancel"))
        whys = ((job, kept.get(workers[job.attempt.handle["pack"]].ref)) for job in points)
        failures |= {job.ref: why for job, why in whys if why}
    return failures


def _withdrawn(worker: Job) -> str:
    return quote(f"{worker.run_dir}.withdrawn")


def _by_worker(points: Sequence[Job]) -> dict[str, list[Job]]:
    shares: dict[str, list[Job]] = {}
    for job in points:
        shares.setdefault(job.attempt.handle["pack"], []).append(job)
    return shares
