"""Fetching files in pieces of bounded size. Each appears whole, under its name, or not at all."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from jobterm.backends.project.survey import RemoteFile
from jobterm.backends.project.upload import TIMEOUT, batches
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import quote_path, read_spans
from jobterm.core.spans import Chunk, Span

PIECE = 8 << 20


class Wanted(NamedTuple):
    source: str
    target: str
    file: RemoteFile
    replaces: int | None  # the ctime, in ns, of the file now at `target`
    aside: str = ""  # where that file goes, unless the new one begins with all of it


def download(
    transport: Transport, wanted: list[Wanted], advance: Callable[[int], None]
) -> Iterator[tuple[Wanted, str]]:
    """Download files, and yield each with why it was not written, or "" if it was."""
    for run in batches((item.file.size for item in wanted), PIECE):
        first = wanted[run.start]
        if first.file.size > PIECE:
            yield first, _store(transport, first, _pieces(transport, first), advance)
            continue
        spans = [Span(item.source, 0, item.file.size) for item in wanted[run]]
        chunks = read_spans(transport, spans, timeout=TIMEOUT)
        for item, chunk in zip(wanted[run], chunks, strict=True):
            yield item, _store(transport, item, [chunk], advance)


def _pieces(transport: Transport, item: Wanted) -> Iterator[Chunk | None]:
    for offset in range(0, item.file.size, PIECE):
        span = Span(item.source, offset, min(PIECE, item.file.size - offset))
        yield read_spans(transport, [span], timeout=TIMEOUT)[0]
    # An empty read shows whether the file changed while its last piece was read.
    yield read_spans(transport, [Span(item.source, 0, 0)])[0]


def _store(
    transport: Transport,
    item: Wanted,
    chunks: Iterable[Chunk | None],
    advance: Callable[[int], None],
) -> str:
    folder = os.path.dirname(item.target)
    os.makedirs(folder, exist_ok=True)
    descriptor, unfinished = tempfile.mkstemp(prefix=".pull-", dir=folder)
    try:
        digest, steady = hashlib.sha256(), True
        with open(descriptor, "wb") as file:
            for chunk in chunks:
                if chunk is None:
                    return "it is gone, or cannot be read"
                steady &= item.file.matches(chunk.size, chunk.modified)
                digest.update(chunk.data)
                advance(file.write(chunk.data))
            whole = file.tell() == item.file.size
        # A log that only grew is still good. A checkpoint that was saved again is not.
        if not whole or not (steady or _still_begins_with(transport, item, digest.hexdigest())):
            return "it changed while it was being fetched"
        if _changed_at(item.target) != item.replaces:
            return "the file here changed meanwhile"
        os.chmod(unfinished, item.file.mode & 0o755 | 0o600)
        os.utime(unfinished, (item.file.modified, item.file.modified))
        if item.aside and not _begins_with(unfinished, item.target):
            os.makedirs(os.path.dirname(item.aside), exist_ok=True)
            shutil.move(item.target, item.aside)
        os.replace(unfinished, item.target)
        return ""
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(unfinished)


def _still_begins_with(transport: Transport, item: Wanted, sha256: str) -> bool:
    beginning = f"head -c {item.file.size} {quote_path(item.source)}"
    script = f"{beginning} | {{ sha256sum || shasum -a 256; }}"
    return item.file.size == 0 or sha256.encode() in transport.run(script, timeout=TIMEOUT).out


def _begins_with(path: str, beginning: str) -> bool:
    with open(path, "rb") as whole, open(beginning, "rb") as part:
        while block := part.read(1 << 20):
            if whole.read(len(block)) != block:
                return False
    return True


def _changed_at(path: str) -> int | None:
    return os.lstat(path).st_ctime_ns if os.path.lexists(path) else None
