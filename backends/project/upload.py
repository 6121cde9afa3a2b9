"""Sending files to a remote in pieces of bounded size, with nothing there but sh and tar."""

import gzip
import hashlib
import io
import os
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator

from jobterm.backends.project.contents import FOLDER, Entry, Manifest, file_signature
from jobterm.backends.project.request import Progress
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, quote_path

PIECE = 8 << 20
_FILES_PER_PIECE = 2000
TIMEOUT = 600


def batches(sizes: Iterable[int], piece: int) -> Iterator[slice]:
    """Group files into runs that fit in one piece. A larger file is a run of its own."""
    first = count = held = 0
    for size in sizes:
        if count and (held + size > piece or count == _FILES_PER_PIECE):
            yield slice(first, first + count)
            first, count, held = first + count, 0, 0
        count, held = count + 1, held + size
    if count:
        yield slice(first, first + count)


class Uploader:
    """Sends files in pieces, which wait in its own remote folder `scratch` until they are whole."""

    def __init__(self, transport: Transport, scratch: str, total: int, report: Progress) -> None:
        self._transport = transport
        self._piece, self._large = (quote_path(f"{scratch}/{name}") for name in ("piece", "large"))
        self._done, self._total, self._report = 0, total, report

    def send(self, source: str, entries: list[Entry], folder: str) -> Manifest:
        """Upload files, and return the signatures of what was sent: one may have changed since."""
        sent: Manifest = {}
        for run in batches((entry.size for entry in entries), PIECE):
            first = entries[run.start]
            if first.size > PIECE:
                sent[first.path] = self._send_large(source, first, f"{folder}/{first.path}")
            else:
                sent |= self._send_small(source, entries[run], folder)
        return sent

    def _send_small(self, source: str, entries: list[Entry], folder: str) -> Manifest:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.PAX_FORMAT) as tar:
            sent = {entry.path: self._add(tar, source, entry) for entry in entries}
        # tar turns names into the locale's encoding, and BSD's fails if it cannot.
        unpack = f"cd {quote_path(folder)} && env LC_ALL=C.UTF-8 tar -xpzf {self._piece}"
        self._deliver(archive.getvalue(), unpack, sum(entry.size for entry in entries))
        return sent

    def _add(self, tar: tarfile.TarFile, folder: str, entry: Entry) -> str:
        source, member = os.path.join(folder, entry.path), tarfile.TarInfo(entry.path)
        member.mode, member.mtime = entry.mode & 0o777, int(entry.modified)
        # Left to tarfile, the whole seconds would be rounded up for a tar that reads only those.
        member.pax_headers = {"mtime": f"{entry.modified:.6f}"}
        content = b""
        if stat.S_ISDIR(entry.mode):
            member.type, member.mode, signature = tarfile.DIRTYPE, member.mode | 0o700, FOLDER
        elif stat.S_ISLNK(entry.mode):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
            signature = f"link {member.linkname}"
        else:
            with open(source, "rb") as file:
                content = file.read()
            signature = file_signature(entry, hashlib.sha256(content).hexdigest())
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
        return signature

    def _send_large(self, source: str, entry: Entry, target: str) -> str:
        digest, redirect = hashlib.sha256(), ">"
        with open(os.path.join(source, entry.path), "rb") as file:
            while (block := file.read(PIECE)) or redirect == ">":
                digest.update(block)
                self._deliver(block, f"gzip -dc <{self._piece} {redirect}{self._large}", len(block))
                redirect = ">>"
        put_in_place = (
            f"chmod {entry.mode & 0o777:o} {self._large}"
            f" && TZ=UTC touch -t {_touch_time(entry.modified)} {self._large}"
            f" && {{ touch -d @{entry.modified:.6f} {self._large} 2>/dev/null || :; }}"
            f" && mkdir -p {quote_path(os.path.dirname(target))}"
            f" && mv -f {self._large} {quote_path(target)}"
        )
        checked(self._transport, f"umask 077; {put_in_place}", "store the project", timeout=TIMEOUT)
        return file_signature(entry, digest.hexdigest())

    def _deliver(self, content: bytes, then: str, counts_for: int) -> None:
        self._report(self._done, self._total)
        data = gzip.compress(content, compresslevel=_worthwhile_level(content))
        script = (
            f"umask 077; cat >{self._piece} && [ $(wc -c <{self._piece}) -eq {len(data)} ]"
            f" && {then}"
        )
        checked(self._transport, script, "store the project", data=data, timeout=TIMEOUT)
        self._done = min(self._done + counts_for, self._total)
        self._report(self._done, self._total)


def _worthwhile_level(content: bytes) -> int:
    """Choose a gzip level by a sample: weights do not shrink, and trying slows a fast network."""
    step = max(len(content) // 16, 4096)
    sample = b"".join(content[at : at + 4096] for at in range(0, len(content), step))
    return 1 if len(gzip.compress(sample, compresslevel=1)) < 0.85 * len(sample) else 0


def _touch_time(modified: float) -> str:
    return time.strftime("%Y%m%d%H%M.%S", time.gmtime(modified))
