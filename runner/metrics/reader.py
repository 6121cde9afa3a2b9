"""One round of reading on in one job's logs and metric files."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial

from jobterm.core import clock
from jobterm.core.job import HERE, Attempt, Job
from jobterm.core.metrics import from_logs, from_tables
from jobterm.core.metrics.history import History
from jobterm.core.metrics.track import LONGEST_RECORD, Decoder, Reading, Track
from jobterm.core.resolve import (
    expand_home,
    filled,
    is_inside,
    log_path,
    moved_logs,
    watched_logs,
    work_dir,
)
from jobterm.core.schedulers import patterns_for
from jobterm.core.spans import Chunk, Span
from jobterm.core.spec import Patterns
from jobterm.runner.metrics.summaries import DEPTH, METRIC_FILES, usage_path, written_list

_MOST_FILES = 16
_USAGE_AT_ONCE = 1 << 16
_LONGEST_BACKLOG = 64 << 20  # of a log; what lies before that is passed over
_WIDE_SLACK = 60.0


def attempt_to_read(job: Job, history: History) -> Attempt | None:
    """Return the earliest attempt that the history has yet to take in, if there is one."""
    ran = [each for each in job.attempts if each.started or each.exit_code is not None]
    first = max((each.number for each in ran if each.fresh), default=0)
    first = max(first, history.attempt + history.complete)
    return next((each for each in ran if each.number >= first), None)


class Round:
    """Asks for `spans`, and then takes the answers into `history`."""

    def __init__(self, job: Job, history: History, attempt: Attempt, limit: int) -> None:
        self.job, self._attempt = job, attempt
        self.history = history if attempt.number == history.attempt else _begun(history, attempt)
        self.changed = attempt.number != history.attempt or self._has_ended
        self.behind = False  # another round would read more
        self._logs = {role: self._log_spans(role, path, limit) for role, path in self._log_paths()}
        self._files = [
            _file_span(path, track, limit)
            for path, track in self.history.tracks.items()
            if not (track.is_log or track.closed)
        ]
        self._searches = list(self._search_spans()) if job.id else []

    @property
    def _has_ended(self) -> bool:
        return self._attempt.outcome is not None

    @property
    def spans(self) -> list[Span]:
        """List what to read. The job's own list comes last, so that it covers the rest."""
        logs = [span for each in self._logs.values() for span in each]
        job, number = self.job, self._attempt.number
        usage = Span(usage_path(job, number), self.history.samples.offset, _USAGE_AT_ONCE)
        own = [usage, *self._searches, written_list(job, number)] if job.id else []
        return [*logs, *self._files, *own]

    def take(self, chunks: Sequence[Chunk | None], pause: Callable[[], object]) -> None:
        answers = iter(chunks)
        logs = {role: [next(answers) for _ in spans] for role, spans in self._logs.items()}
        files = {span.path: next(answers) for span in self._files}
        self._take_usage(next(answers, None))
        self._take_names([path for _ in self._searches for path in _lines(next(answers))], answers)
        for role, found in logs.items():
            if chunk := next(filter(None, found), None):
                self._take_log(role, chunk, pause)
        for path, chunk in files.items():
            track = self.history.tracks.get(path)
            if chunk and track and not track.closed:
                self._take_file(path, track, chunk, pause)
        self.history.complete = self._has_ended and not self.behind
        self.behind |= bool(self.history.complete and attempt_to_read(self.job, self.history))

    def _take_usage(self, chunk: Chunk | None) -> None:
        samples = self.history.samples
        if chunk and chunk.start == samples.offset and b"\n" in chunk.data:
            samples.read(chunk.data, self._attempt.started or 0)
            self.changed = True
            self.behind |= len(chunk.data) == _USAGE_AT_ONCE

    # Logs

    def _log_paths(self) -> Iterator[tuple[str, str]]:
        log, stderr = log_path(self.job, self._attempt.number), self._attempt.stderr
        paths = {log: "log"} | {stderr: "stderr"} if stderr != log else {log: "log"}
        paths = {path: f"watch {path}" for path in watched_logs(self.job)} | paths
        return ((role, path) for path, role in reversed(paths.items()) if path)

    def _log_spans(self, role: str, path: str, limit: int) -> list[Span]:
        track = self.history.tracks.get(role) or Track()
        start = max(track.offset, track.state.get("skip_to", 0))
        movable = self.job.spec.log and role == "log" and not is_inside(path, self.job.run_dir)
        moved = moved_logs(path, self.job.launch_id, self._attempt.number) if movable else ()
        return [Span(each, start, limit) for each in (*moved, path)]

    def _take_log(self, role: str, chunk: Chunk, pause: Callable[[], object]) -> None:
        if not chunk.size or not self._is_own(chunk, is_new=role == "log"):
            return
        track = self.history.tracks.setdefault(role, Track(is_log=True))
        spec = self.job.spec
        patterns = Patterns(spec.progress or None, spec.metrics)
        patterns = patterns_for(patterns, self.job.backend, self._attempt.log)
        decode = partial(from_logs.decode, patterns)
        self._decode(decode, track, chunk, pause)
        if chunk.size - track.offset > _LONGEST_BACKLOG:
            track.state["skip_to"] = chunk.size - _LONGEST_BACKLOG

    def _is_own(self, chunk: Chunk, *, is_new: bool) -> bool:
        """Tell whether the attempt last wrote a file. One that `is_new` was made as it began."""
        attempt, here = self._attempt, self.job.site == HERE
        if is_new and not (self.job.spec.log or attempt.log):
            return True
        # Until the script has moved it aside, the file at a `log` is an earlier run's.
        before = clock.SLACK if not is_new else 0.02 if here else _WIDE_SLACK
        too_late = attempt.ended is not None and chunk.modified > attempt.ended + _WIDE_SLACK
        return chunk.modified >= (attempt.started or 0) - before and not too_late

    # Metric files

    def _patterns(self) -> Iterator[tuple[str, list[str]]]:
        """Cut each of `metrics_from` into a folder, and the parts from its first wildcard on."""
        job = self.job
        for pattern in job.spec.metrics_from:
            parts = expand_home(filled(job, pattern, self._attempt.number), job.place.home)
            wild = re.search(r"[^/]*[*?\[].*", parts)
            folder = os.path.join(work_dir(job), parts[: wild.start()] if wild else parts)
            yield os.path.normpath(folder), wild[0].rstrip("/").split("/") if wild else []

    def _search_spans(self) -> Iterator[Span]:
        if not self.job.spec.metrics_from:
            yield Span(self.job.run_dir, 0, DEPTH, find=METRIC_FILES)
        for folder, wild in self._patterns():
            names = (wild[-1] if wild else os.path.basename(folder), *METRIC_FILES)
            yield Span(folder, 0, DEPTH + len(wild), find=names)

    def _is_wanted(self, path: str) -> bool:
        globs = (
            os.path.join(re.sub(r"[*?\[]", r"[\g<0>]", folder), *wild).replace("**/", "*")
            for folder, wild in self._patterns()
        )
        matches = (fnmatchcase(path, each) or fnmatchcase(path, each + "/*") for each in globs)
        return not self.job.spec.metrics_from or any(matches)

    def _take_names(self, found: Sequence[str], answers: Iterator[Chunk | None]) -> None:
        """Follow the files that the job wrote, and failing those, all that match."""
        tracks = self.history.tracks
        lines = (line.partition("\t") for line in _lines(next(answers, None)))
        notes = [(note, path) for note, _, path in lines if path and self._is_wanted(path)]
        written = {path: int(note) for note, path in reversed(notes) if note.isdecimal()}
        if written and self.job.spec.metrics_from:  # the others may be other jobs'
            for path in [p for p, track in tracks.items() if not (track.is_log or track.written)]:
                del tracks[path]
            found = []
        for path in dict.fromkeys([*reversed(written), *sorted(filter(self._is_wanted, found))]):
            open_files = sum(not (each.is_log or each.closed) for each in tracks.values())
            if path not in tracks and open_files < _MOST_FILES and len(tracks) < 16 * _MOST_FILES:
                number, size = self._attempt.number, written.get(path, 0)
                tracks[path] = Track(attempt=number, written=path in written, inherited=size)
                self.changed = self.behind = True
        for note, path in notes:
            if note.startswith("job ") and (track := tracks.get(path)) and not track.closed:
                track.complain(f"is written by {note} too, so is left out")
                track.curves, track.closed, self.changed = {}, True, True

    def _take_file(
        self, path: str, track: Track, chunk: Chunk, pause: Callable[[], object]
    ) -> None:
        is_known = track.written or is_inside(path, self.job.run_dir)
        if not (is_known or self._is_own(chunk, is_new=False)):
            track.inherited = track.inherited if track.offset else chunk.size
            return
        before, is_table = track.offset, not _holds_events(path)
        if is_table:
            decode: Decoder = partial(from_tables.decode, bool(self.job.spec.metrics_from))
        else:
            from jobterm.core.metrics import from_events

            decode = partial(from_events.decode, os.path.basename(os.path.dirname(path)))
        self._decode(decode, track, chunk, pause)
        self.behind |= track.offset < before  # it was rewritten
        if track.offset != before:
            track.attempt = self._attempt.number
        if is_table and not (track.curves or self.job.spec.metrics_from):
            track.problem = ""  # it may be data, which is none of jobterm's business

    def _decode(
        self, decode: Decoder, track: Track, chunk: Chunk, pause: Callable[[], object]
    ) -> None:
        def paced(readings: Iterator[Reading]) -> Iterator[Reading]:
            for reading in readings:
                pause()
                yield reading

        before, spec = (track.offset, track.problem), self.job.spec
        readings = paced(decode(track, chunk, self._has_ended))
        self.history.add(track, readings, spec.goal, spec.fail_if)
        if (track.offset, track.problem) != before:
            self.changed = True
            self.behind |= chunk.start + len(chunk.data) < chunk.size and not track.closed


def _begun(history: History, attempt: Attempt) -> History:
    """Move a history on to an attempt. A fresh start begins a new one."""
    if attempt.fresh:
        return History(attempt=attempt.number)
    for role, track in history.tracks.items():
        if track.is_log:
            from_logs.begin_attempt(track, new_file=not role.startswith("watch "))
    return History(attempt=attempt.number, tracks=history.tracks, diverged=history.diverged)


def _holds_events(path: str) -> bool:
    return "tfevents" in os.path.basename(path)


def _file_span(path: str, track: Track, limit: int) -> Span:
    start = track.offset if _holds_events(path) else max(0, track.offset - from_tables.OVERLAP)
    return Span(path, start, max(limit, 3 * LONGEST_RECORD))


def _lines(chunk: Chunk | None) -> list[str]:
    return os.fsdecode(chunk.data).split("\n")[:-1] if chunk else []
