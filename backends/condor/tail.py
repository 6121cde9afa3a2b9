"""Reading logs, also one that is still on its job's machine because it is not streamed."""

import os
from collections.abc import Sequence

from jobterm.backends.condor import ads
from jobterm.backends.scheduler.session import Session
from jobterm.backends.transport.files import read_spans
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.spans import Chunk, Span

_WINDOW = 1 << 20
_QUEUE_AGE, _TAIL_AGE = 30, 3  # seconds before the schedd or a job's machine is asked again
_MOST_TAILS = 4
# condor_tail hangs on a job whose files are not transferred, or whose output is streamed.
_AWAY = 'JobStatus == 2 && ShouldTransferFiles =?= "YES" && StreamOut =!= true'


class Logs:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._away: dict[str, str] = {}  # condor_tail's arguments, by path
        self._listed = -float(_QUEUE_AGE)
        self._tails: dict[str, Chunk] = {}

    def read(self, spans: Sequence[Span]) -> list[Chunk | None]:
        chunks = read_spans(self._session.transport, spans)
        empty = [
            number
            for number, chunk in enumerate(chunks)
            if not ((chunk and chunk.size) or spans[number].find)
            and "/attempt-" not in spans[number].path
        ]
        try:
            away = [number for number in empty if spans[number].path in self._elsewhere()]
            for number in away[:_MOST_TAILS]:
                chunks[number] = _part(self._tail(spans[number].path), spans[number])
        except ActionFailed:
            pass  # the file as it is on the submit machine is still the answer
        return chunks

    def _elsewhere(self) -> dict[str, str]:
        if clock.monotonic() - self._listed >= _QUEUE_AGE:
            self._listed = clock.monotonic()
            query = f"-constraint '{_AWAY}' -json -attributes {ads.ATTRIBUTES}"
            found = self._session.ask(f'section away; queue "$me" {query} || exit 1', "ask")
            self._away = {
                os.path.normpath(ads.stream_path(ad, name)): f"{flags} {key}"
                for key, ad in ads.by_id(found["away"]).items()
                for name, flags in (("err", "-no-stdout -stderr"), ("out", ""))
            }
        return self._away

    def _tail(self, path: str) -> Chunk:
        last = self._tails.get(path, Chunk(b"", 0, 0, 0))
        if clock.now() - last.modified >= _TAIL_AGE:
            script = f"section log; timeout 10 condor_tail -maxbytes {_WINDOW} {self._away[path]}"
            data = os.fsencode(self._session.ask(f"{script} </dev/null || exit 1", "ask")["log"])
            start = window_start(last, data)
            last = self._tails[path] = Chunk(data, start, start + len(data), clock.now())
        return last


def window_start(last: Chunk, data: bytes) -> int:
    """Place a full window by where the last one ended in it, since condor_tail gives no offset."""
    if len(data) < _WINDOW:
        return 0
    ending = last.data[-4096:]
    at = data.rfind(ending)
    return max(0, last.size - at - len(ending)) if ending and at >= 0 else last.size


def _part(whole: Chunk, span: Span) -> Chunk:
    start = max(whole.start, span.offset if span.offset <= whole.size else 0)
    start = max(start, whole.size - span.limit) if span.tail else start
    return whole._replace(data=whole.data[start - whole.start :][: span.limit], start=start)
