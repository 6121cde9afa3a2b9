"""Which logs a job has, and reading them wherever they are."""

from collections.abc import Iterator
from typing import NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.job import Attempt, Job, Site
from jobterm.core.resolve import is_inside, moved_logs, rank_logs, watched_logs
from jobterm.core.rows import Row
from jobterm.core.spans import Chunk, Span
from jobterm.runner.context import Context

STRIDE = 4 << 20
_BACKWARD_STRIDE = 1 << 16


class LogFile(NamedTuple):
    label: str
    path: str
    site: Site  # whose backend can read it
    moved_to: tuple[str, ...] = ()  # where it is instead, if a later job has taken its path


def _log_file(label: str, path: str, site: Site, job: Job | Row, attempt: int) -> LogFile:
    if not (job.id and path) or is_inside(path, job.run_dir):
        return LogFile(label, path, site)
    return LogFile(label, path, site, moved_logs(path, job.launch_id, attempt))


def usual_log(row: Row) -> LogFile:
    return _log_file("", row.log, row.site, row, row.attempt)


def located(context: Context, log: LogFile) -> LogFile:
    """Find where a log is now, since a later job may have taken its path."""
    if not log.moved_to:
        return log
    found = context.backend(log.site).read_log([Span(path, 0, 0) for path in log.moved_to])
    there = (path for path, chunk in zip(log.moved_to, found, strict=True) if chunk)
    return LogFile(log.label, next(there, log.path), log.site)


def log_files(job: Job) -> list[LogFile]:
    """List a job's logs, the latest attempt's first."""
    found = []
    for attempt in reversed([each for each in job.attempts if each.started] or job.attempts):
        name = f"attempt {attempt.number}"
        ranks = rank_logs(there := job.at_attempt(attempt.number), attempt.number)
        for rank, (site, path) in enumerate(ranks):
            label = f"{name}, rank {rank}" if len(ranks) > 1 else name
            found.append(_log_file(label, path, site, there, attempt.number))
        found.append(LogFile(f"{name}, stderr", attempt.stderr, there.site))
    found += [LogFile(path.rpartition("/")[2], path, job.site) for path in watched_logs(job)]
    once: dict[tuple[str, Site], LogFile] = {}
    for log in found:
        once.setdefault((log.path, log.site), log)
    return [log for log in once.values() if log.path]


def latest_run(job: Job) -> Attempt:
    """The last attempt that started; the one to come if none has."""
    return next((each for each in reversed(job.attempts) if each.started), job.attempt)


def chosen_log(job: Job, attempt: int = 0, rank: int = 0, stderr: bool = False) -> LogFile:
    """Pick one log of a job. Where output and errors share a file, `stderr` gives that file."""
    attempts = {each.number: each for each in job.attempts}
    if attempt and attempt not in attempts:
        raise BadInput(f"job {job.ref} has no attempt {attempt}: its last is {job.attempt.number}")
    chosen = attempts[attempt] if attempt else job.attempt
    job = job.at_attempt(chosen.number)
    ranks = rank_logs(job, chosen.number)
    if not 0 <= rank < len(ranks):
        raise BadInput(f"job {job.ref} has no rank {rank}: its last is {len(ranks) - 1}")
    site, path = ranks[rank]
    path = (chosen.stderr if stderr else "") or path
    return _log_file(f"attempt {chosen.number}", path, site, job, chosen.number)


def read(context: Context, site: Site, span: Span) -> Chunk | None:
    return context.backend(site).read_log([span])[0]


def start_of_last_lines(context: Context, log: LogFile, count: int | None) -> int:
    """Find where the last `count` lines begin, reading backwards. None means all lines."""
    if count is None:
        return 0
    site, path, stride = log.site, log.path, _BACKWARD_STRIDE
    chunk = read(context, site, Span(path, 0, stride, tail=True))
    if chunk is None or count == 0:
        return chunk.size if chunk else 0
    data = chunk.data.removesuffix(b"\n")
    while (found := data.count(b"\n")) < count and chunk.start:
        count, stride = count - found, min(stride * 4, STRIDE)
        start = max(0, chunk.start - stride)
        earlier = read(context, site, Span(path, start, chunk.start - start))
        if earlier is None or earlier.start != start:
            return 0
        chunk, data = earlier, earlier.data
    before = data.rsplit(b"\n", count)[0]
    return chunk.start + len(before) + 1 if found >= count else 0


def chunks_of(context: Context, log: LogFile, last_lines: int | None) -> Iterator[Chunk]:
    """Read a log up to the end that it had when this began. A missing file gives nothing."""
    if not log.path:
        return
    log = located(context, log)
    offset, end = start_of_last_lines(context, log, last_lines), 0
    while chunk := read(context, log.site, Span(log.path, offset, STRIDE)):
        yield chunk
        offset, end = chunk.start + len(chunk.data), end or chunk.size
        if not chunk.data or offset >= min(end, chunk.size):
            return
