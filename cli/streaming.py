"""Printing logs: byte for byte into a pipe, and with only their colours on a terminal."""

import re
from collections.abc import Callable, Sequence
from typing import TextIO

from jobterm.actions.view.logs import STRIDE, LogFile, located, read, start_of_last_lines, usual_log
from jobterm.cli.terminal import say
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, HERE, Site
from jobterm.core.rows import Row
from jobterm.core.spans import Span
from jobterm.core.text import one_line
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import is_left_over

# Every escape but those that colour text, clear a line or move up one, as progress bars do.
_UNSAFE = rb"\x1b(?!\[[0-9;:]*[mKA]|\[?[0-9;:]*\Z)(?:\][^\x07\x1b\n]*\x07?|\[[0-?]*[ -/]*[@-~]?|.)?"
_REMOTE_EVERY = 1.0
_BYTES_A_ROUND = 8 << 20


def write_log(out: TextIO, data: bytes) -> None:
    out.flush()
    out.buffer.write(re.sub(_UNSAFE, b"", data) if out.isatty() else data)
    out.buffer.flush()


class _Stream:
    def __init__(self, row: Row, log: LogFile, offset: int) -> None:
        self.row, self.path, self.site, self.offset = row, log.path, log.site, offset
        self.unfinished = b""
        self.closed = False


class Streams:
    """Follows each job's log once it has started, into its later attempts."""

    def __init__(
        self,
        context: Context,
        out: TextIO,
        *,
        labelled: bool,
        log_of: Callable[[Row], LogFile] = usual_log,
        last_lines: int | None = None,
    ) -> None:
        self._context, self._out, self._labelled = context, out, labelled
        self._log_of, self._last_lines = log_of, last_lines
        self._streams: dict[tuple[str, int], _Stream] = {}
        self._asked: dict[Site, float] = {}
        self._problem = ""

    def print_news(self, rows: Sequence[Row]) -> None:
        current = {row.key: row for row in rows}
        try:
            for row in rows:
                has_run = row.state in ACTIVE or (row.state in ENDED and row.started)
                if has_run and (row.key, row.attempt) not in self._streams:
                    self._open(row)
            self._last_lines = None  # a log that begins later is shown whole
            streams = [each for each in self._streams.values() if not each.closed]
            for site in dict.fromkeys(each.site for each in streams):
                self._read(site, [each for each in streams if each.site == site], current)
        except ActionFailed as error:
            if self._problem != str(error):
                self._problem = str(error)
                say(self._problem)

    def _open(self, row: Row) -> None:
        log = located(self._context, self._log_of(row))
        there = read(self._context, log.site, Span(log.path, 0, 0)) if row.site == HERE else None
        if log.path and not (there and log.path == row.log and is_left_over(row, row.log, there)):
            start = start_of_last_lines(self._context, log, self._last_lines)
            self._streams[row.key, row.attempt] = _Stream(row, log, start)

    def _read(self, site: Site, streams: list[_Stream], current: dict[str, Row]) -> None:
        over = [each for each in streams if _is_over(each.row, current[each.row.key])]
        if (
            site.remote
            and not over
            and clock.monotonic() - self._asked.get(site, 0) < _REMOTE_EVERY
        ):
            return
        self._asked[site] = clock.monotonic()
        while streams:
            limit = max(4096, min(STRIDE, _BYTES_A_ROUND // len(streams)))
            spans = [Span(each.path, each.offset, limit) for each in streams]
            behind = []
            for each, chunk in zip(
                streams, self._context.backend(site).read_log(spans), strict=True
            ):
                if chunk:
                    each.offset = chunk.start + len(chunk.data)
                    self._print(each, chunk.data)
                if chunk and chunk.data and each.offset < chunk.size and each in over:
                    behind.append(each)
            streams = behind
        for each in over:
            self._print(each, b"\n" if each.unfinished else b"")
            each.closed = True

    def _print(self, stream: _Stream, data: bytes) -> None:
        if self._labelled:
            *lines, rest = (stream.unfinished + data).split(b"\n")
            stream.unfinished = rest[rest.rfind(b"\r", 0, -1) + 1 :][-STRIDE:]
            label = one_line(f"{stream.row.ref} {stream.row.label} | ").encode()
            data = b"".join(
                label + line.rstrip(b"\r").rpartition(b"\r")[2] + b"\n" for line in lines
            )
        if data:
            write_log(self._out, data)


def _is_over(then: Row, now: Row) -> bool:
    return now.state in ENDED or now.attempt != then.attempt
