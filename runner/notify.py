"""`notify`: a command or a webhook, told of each failure and of a batch's end."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html import escape
from http.client import HTTPException
from shutil import which
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from jobterm.backends import shell
from jobterm.backends.environment import without_job_marks
from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import LIVE, SUCCEEDED, Job
from jobterm.core.placeholders import variable
from jobterm.core.policy.order import Order
from jobterm.core.resolve import filled, known_values
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_hook, masked_text
from jobterm.core.text import plain
from jobterm.runner import problems
from jobterm.runner.context import Context

_PATIENCE = 30
_POSTS, _PER = 5, 60.0  # past this many posts in so many seconds, notices are folded
_SETTLED = 2.0  # seconds with no new notice, after which a batch's end waits no longer
_PAUSES = (1, 2, 4, 8, 15, 30)  # the least before each further try
_LONGEST_PAUSE = 900
_HEADERS = {"Content-Type": "application/json", "User-Agent": "jobterm"}
_BUSY = (429, 502, 503, 504)
_NAMED_IN_A_FOLD = 3
_LONGEST_TEXT = 900  # Discord refuses over 2,000 characters, and escaping can double them


class Notice(NamedTuple):
    event: str  # "failure" or "end"
    job_id: int  # whose hook is told
    message: str
    succeeded: bool = False


def claim_notices(context: Context, rows: Mapping[int, Row], order: Order) -> Iterator[Notice]:
    """Yield the notices that are due, marking each in the store first so that none goes twice."""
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
        succeeded = set(states) <= set(SUCCEEDED)
        steps = {row.step: row for row in told}.values()
        name = f"notified-end-{max(row.ended or 0 for row in rows)}"
        yield name, [Notice("end", row.id, message, succeeded) for row in steps]


def _one_for_each_hook(context: Context, notices: Sequence[Notice]) -> list[Notice]:
    jobs = context.jobs(notice.job_id for notice in notices)
    return list({job.spec.notify: each for job, each in zip(jobs, notices, strict=True)}.values())


class Notifier:
    """Delivers notices. Each hook has its own queue and thread, so none holds up another."""

    def __init__(self, context: Context, on_done: Callable[[], None]) -> None:
        self._context, self._on_done = context, on_done
        self._hooks: dict[str, _Hook] = {}

    @property
    def is_quiet(self) -> bool:
        return not any(hook.is_busy for hook in self._hooks.values())

    def send(self, notices: Sequence[Notice]) -> None:
        self._hooks = {name: hook for name, hook in self._hooks.items() if hook.is_in_use}
        by_hook: dict[str, list[tuple[Job, Notice]]] = {}
        for notice in notices:
            try:
                [job] = self._context.jobs([notice.job_id])
                hook = job.spec.notify
                name = filled(job, hook) if _is_url(hook) else hook
                by_hook.setdefault(name, []).append((job, notice))
            except JobtermError as error:
                _report(self._context, notice, "", str(error))
        for name, due in by_hook.items():
            self._hooks.setdefault(name, _Hook(self._context, name, self._on_done)).add(due)


class _Hook:
    """One URL or command, and the notices that wait for it. Its failure changes no job."""

    def __init__(self, context: Context, hook: str, on_done: Callable[[], None]) -> None:
        self.is_busy = False
        self._context, self._hook, self._on_done = context, hook, on_done
        self._waiting: list[tuple[Job, Notice]] = []
        self._changed = threading.Condition()
        self._added = 0.0
        self._posted = deque([-_PER] * _POSTS, _POSTS)

    @property
    def is_in_use(self) -> bool:
        return self.is_busy or clock.monotonic() - self._posted[-1] < _PER

    def add(self, notices: Sequence[tuple[Job, Notice]]) -> None:
        with self._changed:
            self._waiting += notices
            self._added = clock.monotonic()
            self._changed.notify()
            if not self.is_busy:
                self.is_busy = True
                threading.Thread(target=self._deliver_all, name="notify", daemon=True).start()

    def _deliver_all(self) -> None:
        while taken := self._take():
            job, notice = taken[0]
            try:
                if _is_url(self._hook):
                    trouble = self._post(taken)
                else:
                    trouble = _run(job, notice, self._context.store.environment(job.batch_id))
            except Exception as error:  # or the runner would wait for this thread for ever
                trouble = str(error)
            if trouble:
                _report(self._context, notice, self._hook, trouble)
        self._on_done()

    def _take(self) -> list[tuple[Job, Notice]]:
        """Wait for what goes out next: one notice or, in a burst, all those of one event."""
        with self._changed:
            self.is_busy = bool(self._waiting)
            if self._waiting and _is_url(self._hook):
                while (left := self._next_post() - clock.monotonic()) > 0:
                    self._changed.wait(left)
                if len(self._waiting) > sum(clock.monotonic() - at >= _PER for at in self._posted):
                    failures = [each for each in self._waiting if each[1].event == "failure"]
                    ends = [each for each in self._waiting if each[1].event == "end"]
                    self._waiting = ends if failures else []
                    return failures or ends
            return [self._waiting.pop(0)] if self._waiting else []

    def _next_post(self) -> float:
        allowed = self._posted[0] + _PER
        ended = any(notice.event == "end" for _, notice in self._waiting)
        return min(allowed, self._added + _SETTLED) if ended else allowed

    def _post(self, taken: Sequence[tuple[Job, Notice]]) -> str:
        """Post until it is taken or refused for good. Returns the trouble, if any."""
        content, notice = body([_payload(*each) for each in taken]), taken[0][1]
        answer = post(self._hook, content, _PATIENCE)
        for least in _PAUSES:
            if answer.retry_after is None or answer.retry_after > _LONGEST_PAUSE:
                break
            _report(self._context, notice, self._hook, f"{answer.trouble}; it is tried again")
            time.sleep(max(least, answer.retry_after))
            answer = post(self._hook, content, _PATIENCE)
            problems.withdraw(self._context, _topic(notice, self._hook))
        self._posted.append(clock.monotonic())
        return answer.trouble


def _is_url(hook: str) -> bool:
    return hook.startswith(("http://", "https://"))


def _topic(notice: Notice, hook: str) -> str:
    return f"notify for job {notice.job_id}" + (f" ({masked_hook(hook)[:80]})" if hook else "")


def _report(context: Context, notice: Notice, hook: str, trouble: str) -> None:
    topic = _topic(notice, hook)
    problems.report(context, topic, f"{topic} failed: {trouble}")


def _payload(job: Job, notice: Notice) -> dict[str, object]:
    """Build a notice's JSON. Slack and its kin show `text`, and Discord `content`."""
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


def _run(job: Job, notice: Notice, environment: Mapping[str, str]) -> str:
    """Run a command hook, and return its trouble, if any.

    What a log said reaches the hook only as a variable's value, and on stdin.
    """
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


class Answer(NamedTuple):
    trouble: str = ""  # empty if it was delivered
    retry_after: float | None = None  # seconds, if another try may help


def body(payloads: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Fold notices of one event into one post, with its text escaped for chat services."""
    first, count = payloads[0], len(payloads)
    text = first["text"]
    if count > 1:
        what = "jobs failed" if first["event"] == "failure" else "batches have ended"
        named = [each["text"].removeprefix("jobterm: ")[:200] for each in payloads]
        if count > _NAMED_IN_A_FOLD:
            named[_NAMED_IN_A_FOLD:] = [f"and {count - _NAMED_IN_A_FOLD} more"]
        text = f"jobterm: {count} {what}: {'; '.join(named)}"
    # Mattermost and Rocket.Chat have no escape for these, so a zero-width space parts them.
    text = re.sub(r"(?i)@(?=(all|channel|everyone|here)\b)", "@\u200b", text[:_LONGEST_TEXT])
    facts = ("batch", "succeeded", "id", "name", "reason")
    return {
        **first,
        "text": escape(text, quote=False),
        "content": re.sub(r"[\\*_~`|\[<]", r"\\\g<0>", text),
        "succeeded": all(each["succeeded"] for each in payloads),
        "notices": [{name: each[name] for name in facts} for each in payloads],
        "mrkdwn": False,
        "allowed_mentions": {"parse": []},
    }


def post(url: str, content: Mapping[str, Any], patience: float) -> Answer:
    """Post once, in a thread, since a socket's timeout never ends an answer that trickles."""
    answers: list[Answer] = []
    thread = threading.Thread(
        target=lambda: answers.append(_post(url, content, 2 * patience)), daemon=True
    )
    thread.start()
    thread.join(patience)
    return answers[0] if answers else Answer(f"it took over {patience:.0f} s")


def _post(url: str, content: Mapping[str, Any], timeout: float) -> Answer:
    try:
        request = Request(url, json.dumps(content).encode(), _HEADERS)
        build_opener(_Reposting).open(request, timeout=timeout).close()
    except HTTPError as error:
        with error:
            wait = _seconds(error.headers.get("Retry-After", "")) if error.code in _BUSY else None
            return Answer(f"HTTP {error.code}", wait)
    except URLError as error:  # the request did not get through, so another is no duplicate
        return Answer(str(error.reason), 0)
    except (HTTPException, OSError, ValueError) as error:
        return Answer(type(error).__name__)  # its text may quote the URL, which is a secret
    return Answer()


def _seconds(retry_after: str) -> float:
    """Read a Retry-After header, which holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - clock.now())
    return 0.0


class _Reposting(HTTPRedirectHandler):
    """Posts again where a hook has moved. urllib would make it a GET, and drop the notice."""

    def redirect_request(
        self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> Request | None:
        old, new = urlsplit(req.full_url), urlsplit(urljoin(req.full_url, newurl))
        if new.scheme not in ("https", old.scheme):
            return None
        # Google's Apps Script takes the post, and then points at its answer with a 302.
        elsewhere = old.path.rstrip("/") != new.path.rstrip("/")
        if req.data is None or code == 303 or (code == 302 and elsewhere):
            return super().redirect_request(req, fp, code, msg, headers, newurl)
        return Request(newurl, req.data, _HEADERS)
