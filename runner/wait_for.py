"""`wait_for` for direct jobs: checked on the job's machine when its turn comes, until it holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from jobterm.backends.direct.processes import started_at
from jobterm.backends.transport.files import existing
from jobterm.core import clock
from jobterm.core.conditions import condition_path, waiting_for
from jobterm.core.job import Job
from jobterm.core.logs.patterns import timed_pattern, too_slow
from jobterm.core.logs.summary import TAIL_BYTES, LogSummary, feed, has_finished
from jobterm.core.machine import Machine
from jobterm.core.policy.gpus import outside_use
from jobterm.core.rows import Row, condition_key, condition_sets
from jobterm.core.spans import Chunk, Span
from jobterm.core.spec import Condition
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.core.text import plain
from jobterm.core.units import short_duration
from jobterm.runner.context import Context

_STRIDE = 1 << 20
_LONGEST_LINE = 2000

Verdict = tuple[bool, str]  # whether it holds, and a note on how near it is
_CHECK_EVERY = 0.5


class ConditionWatch:
    """One job's `wait_for`, which holds once any of its conditions does."""

    def __init__(self, context: Context, job: Job, name: str) -> None:
        self.job, self.name = job, name
        self.checked: float | None = None
        self._context = context
        self._conditions = condition_sets(job)[name]
        self._logs = {each: _LogWatch(job, each) for each in self._conditions if each.log}
        self._awaited: set[int] = set()
        self.text = waiting_for(self._conditions, clock.now())

    def holds(self, machine: Machine, active: Sequence[Row]) -> bool:
        self.checked = clock.monotonic()
        verdicts = {each: self._verdict(each, machine, active) for each in self._conditions}
        notes = {each: note for each, (_, note) in verdicts.items()}
        self.text = waiting_for(self._conditions, clock.now(), notes)
        return any(held for held, _ in verdicts.values())

    def _verdict(self, condition: Condition, machine: Machine, active: Sequence[Row]) -> Verdict:
        job, context = self.job, self._context
        if condition.gpu_free:
            ours = [r for r in active if (r.site, r.machine) == (job.site, job.machine)]
            uses = (_use_of(number, machine, ours) for number in condition.gpu_free)
            use = next(filter(None, uses), "")
            return not use, use
        if condition.log:
            return self._logs[condition].verdict(context.backend(job.site).read_log)
        if condition.file:
            transport = context.transport(job.remote)
            return bool(existing(transport, [condition_path(job, condition)])), ""
        if condition.pid_exit:
            return self._has_exited(condition.pid_exit), ""
        return clock.now() >= condition.at, ""

    def _has_exited(self, pid: int) -> bool:
        if self.job.remote:
            test = f"[ -d /proc/{pid:d} ] || ps -p {pid:d} >/dev/null 2>&1 || echo gone"
            return b"gone" in self._context.transport(self.job.remote).run(test).out
        began = started_at(pid)
        # One that began after the launch only has the same number. That is asked only once,
        # since a jump of the clock moves the time at which a process seems to have begun.
        if began is not None and began <= self.job.created + clock.SLACK:
            self._awaited.add(pid)
        return began is None or pid not in self._awaited


def _use_of(number: int, machine: Machine, active: Sequence[Row]) -> str:
    gpu = next((gpu for gpu in machine.gpus if gpu.number == number), None)
    if gpu is None:
        return machine.gpu_problem or f"there is no GPU {number}"
    holder = next((row for row in active if number in row.gpu_ids), None)
    use = f"is used by {holder.id} {holder.name}" if holder else outside_use(gpu, machine)
    return use and f"it {use}"


class _LogWatch:
    """Follows the log's end, while a search works through all of it a stride at a time."""

    def __init__(self, job: Job, condition: Condition) -> None:
        self._condition, self._path = condition, condition_path(job, condition)
        self._summary = LogSummary()
        self._searched = 0
        self._unfinished = b""  # the start of the line that the log's end is in

    def verdict(self, read: Callable[[Sequence[Span]], list[Chunk | None]]) -> Verdict:
        pattern, now = self._condition.matches, clock.now()
        spans = [Span(self._path, self._summary.offset, TAIL_BYTES, tail=True)]
        if pattern:
            spans.append(Span(self._path, self._searched, _STRIDE))
        tail, *strides = read(spans)
        if tail is None:
            return self._condition.if_missing == "start", "it is not there yet"
        first, unbroken = self._summary.offset == 0, tail.start == self._summary.offset
        written = min(now, tail.modified) if first else now
        summary = self._summary = feed(self._summary, tail.data, tail.start, now=written)
        if not pattern:
            return has_finished(summary, now), _progress(summary)
        stride = strides[0]
        if stride:
            whole = max(stride.data.rfind(b"\n"), stride.data.rfind(b"\r")) + 1
            self._searched = stride.start + max(whole, len(stride.data) - _LONGEST_LINE)
        # After a gap, the tail begins in the middle of a line.
        added = self._unfinished + tail.data if unbroken else tail.data.partition(b"\n")[2]
        self._unfinished = added.rpartition(b"\n")[2][-_LONGEST_LINE:]
        texts = [stride.data if stride else b"", added]
        found = any(_matches(pattern, text) for text in texts)
        return found, too_slow(pattern) if timed_pattern(pattern).dropped else _progress(summary)


def _matches(pattern: str, data: bytes) -> bool:
    search = timed_pattern(pattern).find_all
    lines = (line[-_LONGEST_LINE:].decode(errors="replace") for line in data.splitlines())
    return any(search(plain(line)) for line in lines)


def _progress(summary: LogSummary) -> str:
    left = f", {short_duration(summary.remaining)} left" if summary.remaining else ""
    return f"at {summary.position}{left}" if summary.position else ""


class ConditionWatches:
    """The `wait_for`s that the plan is waiting on.

    The plan calls `unmet`, which never blocks. Each machine's thread calls `check`.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._watches: dict[str, ConditionWatch] = {}
        self._asked: dict[str, ConditionWatch] = {}
        self._published: dict[str, str] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keep only the watches that the plan asks about inside this block."""
        self._asked = {}
        yield
        self._watches = self._asked

    def unmet(self, row: Row, name: str) -> str:
        """Say that a `wait_for` has yet to hold, and watch it; or return nothing if it has held."""
        if self._context.store.is_marked(row.batch_id, name):
            return ""
        key = condition_key(row, name)
        if key not in self._asked:
            with suppress(DamagedJob, NoSuchJob, KeyError):
                known = self._watches.get(key)
                self._asked[key] = known or ConditionWatch(
                    self._context, self._context.store.get(row.id), name
                )
        return "waiting"

    def has_unchecked(self, remote: str) -> bool:
        return any(watch.checked is None for watch in self._on(remote))

    def check(self, remote: str, machine: Machine, active: Sequence[Row]) -> bool:
        """Check one machine's watches, over SSH for a remote. Return whether any was met."""
        met, now = False, clock.monotonic()
        for watch in self._on(remote):
            due = watch.checked is None or now - watch.checked > _CHECK_EVERY
            if due and watch.holds(machine, active):
                self._context.store.mark(watch.job.batch_id, watch.name)
                met = True
        texts = {key: watch.text for key, watch in list(self._watches.items())}
        if texts != self._published:
            self._published = texts
            self._context.cache.put("wait-for", self._context.machine_id, texts)
        return met

    def _on(self, remote: str) -> list[ConditionWatch]:
        return [watch for watch in list(self._watches.values()) if watch.job.remote == remote]
