"""Reading, finding and sending any number of files in one round trip."""

import io
import os
import shlex
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from jobterm.backends.transport.base import Result, Transport
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title
from jobterm.core.spans import Chunk, Span, listing, read_span
from jobterm.core.text import one_line

# GNU and BusyBox spell stat's format one way, BSD and macOS another.
_READER = r"""
measure() { stat -L -c '%s %Y' "$@" 2>/dev/null || stat -L -f '%z %m' "$@" 2>/dev/null; }
measure_all() {
  for f do shift; [ -f "$f" ] || f=/dev/null; set -- "$@" "$f"; done
  known=$(measure "$@") || known=
}
span() { # path offset limit tail [size modified]
  if [ -f "$1" ] && [ -r "$1" ]; then
    [ $# -eq 6 ] || set -- "$@" $(measure "$1")
    if [ $# -eq 6 ]; then
      start=$2; [ "$start" -le "$5" ] || start=0
      count=$(($5 - start))
      if [ "$count" -gt "$3" ]; then count=$3; [ "$4" = 0 ] || start=$(($5 - $3)); fi
      echo "$start $5 $6"
      if [ "$count" -eq 0 ]; then :
      elif [ "$start" -eq 0 ]; then head -c "$count" "$1"
      else tail -c "+$((start + 1))" "$1" | head -c "$count"; fi
    fi
  fi
  printf %s "$mark"
}
"""
_FILES_PER_STAT = 100
_TAR_FILE, _TAR_FOLDER, _TAR_BLOCK = b"0", b"5", 512  # as in tarfile, which is slow to import


def read_spans(
    transport: Transport, spans: Sequence[Span], *, timeout: float = 60
) -> list[Chunk | None]:
    """Read a chunk for each span, or None where there is no such file. Paths start at home."""
    if not transport.remote:
        return [read_span(span._replace(path=_from_home(span.path))) for span in spans]
    if not spans:
        return []
    mark = os.urandom(12).hex()
    lines = [_READER, f"mark={mark}"]
    reads = [span for span in spans if not span.find]
    searches: dict[tuple[int, tuple[str, ...]], dict[str, None]] = {}
    for span in spans:
        if span.find:
            searches.setdefault((span.limit, span.find), {})[span.path] = None
    lines += [_search(folders, *how) for how, folders in searches.items()]
    for first in range(0, len(reads), _FILES_PER_STAT):
        lines += _read_group(reads[first : first + _FILES_PER_STAT])
    result = transport.run("\n".join(lines), timeout=timeout)
    records = result.out.split(mark.encode())[:-1]
    if len(records) != len(searches) + len(reads):
        raise ActionFailed(f"Cannot read files on {transport.remote}: {_complaint(result)}")
    found = {how: sorted(os.fsdecode(records[at]).split("\n")) for at, how in enumerate(searches)}
    chunks = map(_chunk, records[len(searches) :])
    return [
        _below(span.path, found[span.limit, span.find]) if span.find else next(chunks)
        for span in spans
    ]


def _search(folders: Iterable[str], depth: int, names: Sequence[str]) -> str:
    """Write one `find` for all folders, as a login node is not to start one for each job."""
    tests = " -o ".join(f"-name {shlex.quote(name)}" for name in names)
    starts = " ".join(map(quote_path, folders))
    find = f"find -H {starts} -maxdepth {depth} ! -type d \\( {tests} \\) 2>/dev/null"
    return f'{find} | head -n 100000; printf %s "$mark"'


def _below(folder: str, paths: list[str]) -> Chunk:
    inside = paths[bisect_left(paths, folder) : bisect_left(paths, folder + "0")]  # "0" follows "/"
    return listing([path for path in inside if (path + "/").startswith(folder + "/")])


def existing(transport: Transport, paths: Iterable[str]) -> set[str]:
    """Return those of `paths` that name a file or a folder."""
    paths = [path for path in paths if path]
    if not transport.remote:
        return {path for path in paths if os.path.exists(_from_home(path))}
    if not paths:
        return set()
    tests = "".join(f"[ -e {quote_path(p)} ] && echo {n}\n" for n, p in enumerate(paths))
    return {paths[int(n)] for n in checked(transport, tests + ":", "look for files").split()}


class Archive:
    """A tar.gz for `tar -xzf -`, private to its owner. A file with #! first can be run.

    Files are compressed as they are added, so a sweep's scripts are never all held at once.
    """

    def __init__(self) -> None:
        from tarfile import GNU_FORMAT, TarInfo

        self._gzip, self._packed = zlib.compressobj(1, wbits=31), io.BytesIO()
        self._folders: set[str] = set()
        self._member = TarInfo()
        self._header = partial(self._member.tobuf, GNU_FORMAT)
        # Clocks differ, and tar complains about a file from the future.
        self._member.mtime = int(clock.now()) - 300

    def add(self, name: str, content: bytes | str) -> None:
        data = os.fsencode(content)
        self._write(name, _TAR_FILE, 0o700 if data.startswith(b"#!") else 0o600, data)

    def _write(self, name: str, kind: bytes, mode: int, data: bytes) -> None:
        folder, member = name.rpartition("/")[0], self._member
        if folder.strip("/.") and folder not in self._folders:
            self._folders.add(folder)
            self._write(folder, _TAR_FOLDER, 0o700, b"")
        member.name, member.type, member.mode, member.size = name, kind, mode, len(data)
        blocks = self._header() + data + bytes(-len(data) % _TAR_BLOCK)
        self._packed.write(self._gzip.compress(blocks))

    def finish(self) -> bytes:
        self._packed.write(self._gzip.compress(bytes(2 * _TAR_BLOCK)) + self._gzip.flush())
        return self._packed.getvalue()


def pack(files: Mapping[str, bytes | str]) -> bytes:
    archive = Archive()
    for name, content in files.items():
        archive.add(name, content)
    return archive.finish()


def quote_path(path: str) -> str:
    """Quote a path as one word that no tool takes for an option. A leading ~/ means home."""
    if path == "~" or path.startswith("~/"):
        return '"$HOME"' + shlex.quote(path[1:])
    return shlex.quote(path if path.startswith("/") else "./" + path)


def checked(
    transport: Transport, script: str, purpose: str, *, data: bytes = b"", timeout: float = 60
) -> bytes:
    """Run a script for its stdout. If it fails, raise "Cannot PURPOSE on REMOTE: why"."""
    result = transport.run(script, data=data, timeout=timeout)
    if result.code != 0:
        where = machine_title(transport.remote)
        raise ActionFailed(f"Cannot {purpose} on {where}: {_complaint(result)}")
    return result.out


def _complaint(result: Result) -> str:
    lines = result.err.decode(errors="replace").strip().splitlines()
    return one_line(lines[0]) if lines else f"exit status {result.code}"


def _from_home(path: str) -> str:
    if path.startswith("/"):
        return path
    return os.path.join(os.path.expanduser("~"), "" if path == "~" else path.removeprefix("~/"))


def _read_group(spans: Sequence[Span]) -> list[str]:
    """Write the shell that reads spans after one stat, or one each if a file vanishes."""
    paths = [quote_path(span.path) for span in spans]
    return [
        f"measure_all {' '.join(paths)}; set -- $known",
        *(
            f"span {path} {span.offset:d} {span.limit:d} {span.tail:d}"
            f" ${{{2 * n + 1}}} ${{{2 * n + 2}}}"
            for n, (path, span) in enumerate(zip(paths, spans, strict=True))
        ),
    ]


def _chunk(record: bytes) -> Chunk | None:
    if not record:
        return None
    header, _, data = record.partition(b"\n")
    start, size, modified = header.split()
    return Chunk(data, int(start), int(size), float(modified))
