"""Feeding bytes to a history, as the reader does."""

from functools import partial

from jobterm.core.metrics import from_logs
from jobterm.core.metrics.history import History, decode
from jobterm.core.metrics.track import Track
from jobterm.core.spans import Chunk
from jobterm.core.spec import Patterns


def read_on(history, name, decoder, data, *, final=True, overlap=0, goal="", fail_if=()):
    """Read from where the track stands, and then store the history and load it again."""
    track = history.tracks.setdefault(name, Track(is_log=name == "log"))
    start = max(0, track.offset - overlap) if track.offset <= len(data) else 0
    chunk = Chunk(data[start:], start, len(data), 0)
    history.add(track, decoder(track, chunk, final), goal, fail_if)
    return decode(b"".join(history.encode({})))


def read_log(data, history=None, patterns=None, **options):
    decoder = partial(from_logs.decode, patterns or Patterns())
    data = data.encode() if isinstance(data, str) else data
    return read_on(history or History(), "log", decoder, data, **options)


def series(history):
    return {name: curve.points() for name, curve in history.curves().items()}
