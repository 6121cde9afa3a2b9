"""`notify`: a command or a webhook, told of each failure and of a batch's end."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jobterm.actions import problems
from jobterm.actions.context import Context
from jobterm.backends import shell
from jobterm.backends.environment import without_job_marks
from jobterm.core.errors import JobtermError
from jobterm.core.job import LIVE, Job
from jobterm.core.logs.text import plain
from jobterm.core.placeholders import variable
from jobterm.core.policy.order import Order
from jobterm.core.resolve import filled, known_values
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_hook, masked_text

_PATIENCE = 30


class Notice(NamedTuple):
    event: str  # "failure" or "end"
    job_id: int  # whose hook is told
    message: str
    succeeded: bool = False


def claim_notices(context: Context, rows: Mapping[int, Row], order: Order) -> Iterator[Notice]:
    """What is due. Each is marked in the store before it is given, so none is given twice."""
    store = context.store
    wanted = {r.batch_id for r in rows.values() if r.notify and r.machine == context.machine_id}
    batches: dict[int, list[Row]] = {each.start: [] for each in store.live_batches()}
    for row in rows.values():
        if row.batch_id in wanted and row.batch_id in batches:
            batches[row.batch_id].append(row)
    for batch_id, members in batches.items():
        for name, notices in _due(members, order):
            if not store.is_marked(batch_id, name) and store.mark(batch_id, name):
                yield from _one_for_each_hook(context, notices)


def _due(rows: Sequence[Row], order: Order) -> Iterator[tuple[str, list[Notice]]]:
    told = [row for row in rows if row.notify]
    for row in told:
        if row.state in ("failed", "lost"):
            message = f"jobterm: {row.id} {row.label} {row.state}: {row.reason}"
            yield f"notified-{row.id}-{row.ended}", [Notice("failure", row.id, message)]
    states = Counter("held" if row.id in order.stuck else row.state for row in rows)
    going = any(row.state in LIVE and row.id not in order.stuck for row in rows)
    if told and not going and set(states) != {"skipped"}:
        counts = ", ".join(f"{count} {state}" for state, count in states.items())
        message = f"jobterm: {rows[0].batch} has ended: {counts}"
        succeeded = set(states) <= {"done", "skipped"}
        steps = {row.step: row for row in told}.values()
        name = f"notified-end-{max(row.ended or 0 for row in rows)}"
        yield name, [Notice("end", row.id, message, succeeded) for row in steps]


def _one_for_each_hook(context: Context, notices: Sequence[Notice]) -> list[Notice]:
    jobs = context.jobs(notice.job_id for notice in notices)
    return list({job.spec.notify: each for job, each in zip(jobs, notices, strict=True)}.values())


def send(context: Context, notice: Notice) -> None:
    """A hook that fails is reported, and changes no job."""
    hook = ""
    try:
        job = context.store.get(notice.job_id)
        hook = job.spec.notify
        if hook.startswith(("http://", "https://")):
            trouble = _post(filled(job, hook), _payload(job, notice))
        else:
            trouble = _run(job, notice, context.store.environment(job.batch_id))
    except (JobtermError, OSError, ValueError) as error:
        trouble = str(error)
    if trouble:
        shown = masked_hook(hook)[:80]
        topic = f"notify for job {notice.job_id} ({shown})"
        problems.report(context, topic, f"{topic} failed: {trouble}")


def _payload(job: Job, notice: Notice) -> dict[str, object]:
    """`text` is what Slack and its kin show, and `content` what Discord does."""
    message, failure = masked_text(plain(notice.message)), notice.event == "failure"
    return {
        "event": notice.event,
        "text": message,
        "content": message,
        "batch": job.batch,
        "succeeded": notice.succeeded,
        "id": job.id if failure else None,
        "name": job.name if failure else None,
        "reason": masked_text(plain(job.reason)) if failure else None,
    }


def _post(url: str, payload: Mapping[str, object]) -> str:
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    headers = {"Content-Type": "application/json", "User-Agent": "jobterm"}
    try:
        urlopen(Request(url, json.dumps(payload).encode(), headers), timeout=_PATIENCE).close()
    except (HTTPException, ValueError) as error:
        return type(error).__name__  # its text may quote the URL, which is a secret
    return ""


def _run(job: Job, notice: Notice, environment: Mapping[str, str]) -> str:
    """What a log said reaches the hook only as a variable's value, and on stdin."""
    import signal
    import subprocess
    from shutil import which

    payload = _payload(job, notice)
    values = known_values(job) | {"attempt": str(job.attempt.number), "batch": job.batch}
    values |= {"event": notice.event, "message": str(payload["text"]), "state": job.state}
    extra: dict[str, str] = {}
    code = shell.code(job.spec.notify, values, extra)
    variables = {variable(name): value for name, value in values.items()} | extra
    with subprocess.Popen(
        [which("bash") or "/bin/sh", "-c", code],
        env=without_job_marks(environment) | variables,
        cwd=job.place.base if os.path.isdir(job.place.base) else "/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as hook:
        try:
            said = hook.communicate(json.dumps(payload).encode(), _PATIENCE)[1]
        except subprocess.TimeoutExpired:
            os.killpg(hook.pid, signal.SIGKILL)
            return f"it took over {_PATIENCE} s"
    last = plain(said.decode(errors="replace")).strip().rpartition("\n")[2][:200]
    return f"exit code {hook.returncode}. {last}".strip() if hook.returncode else ""
