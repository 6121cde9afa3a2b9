"""Whose file is it? jobterm records what it puts on a machine, under `records/` in its root there.

A file that is no longer as jobterm left it was written by a job, and is a result. Uploads, `pull`,
`resume` and `clean` all ask here. Where a record is missing, nothing is taken to be jobterm's own.
"""

import contextlib
import hashlib
import json
import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from jobterm.backends.project.contents import Entry
from jobterm.backends.project.request import is_within, record_of
from jobterm.backends.project.survey import (
    RemoteFile,
    listing_here,
    parse_files,
    survey,
    survey_script,
)
from jobterm.backends.project.upload import PIECE, TIMEOUT
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, quote_path, read_spans
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title
from jobterm.core.spans import Span

Files = dict[str, RemoteFile]

_CACHE = re.compile(r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache)/")
_OWN_IN_RUN_FOLDER = re.compile(
    r"attempt-\d+/|debug/|(job\.toml|git\.(commit|diff)|log-\d+|run-\d+(-rank\d+)?\.sh"
    r"|\.times|\.copied|\.(fresh|creates-before)-[\w-]+)\Z"
)


class Copy(NamedTuple):
    """A frozen copy as it is now."""

    folder: str
    files: Files | None  # symlinks too; None if the copy is gone
    placed: Files | None  # as jobterm left them; None if there is no record
    clock_ahead: float = 0.0

    def not_placed(self) -> Files:
        """List the files that are not as jobterm put them, except caches and venvs."""
        files, placed = self.files or {}, self.placed or {}
        venvs = {os.path.dirname(name) for name in files if name.endswith("/pyvenv.cfg")}
        return {
            name: file
            for name, file in files.items()
            if not (name in placed and _is_unchanged(placed[name], file))
            and not (_CACHE.search(name) or is_within(name, venvs))
        }

    def written(self) -> Files:
        """List what jobs wrote. With no record, that is all newer than the copy's name says."""
        files = self.not_placed()
        if self.placed is None:
            with contextlib.suppress(ValueError):
                stamp = time.strptime(os.path.basename(self.folder)[:15], "%Y%m%d_%H%M%S")
                made = time.mktime(stamp) + min(self.clock_ahead, 0)
                return {name: f for name, f in files.items() if f.is_link or f.modified >= made}
        return files

    def missing(self) -> list[str]:
        """List the files that jobterm put there and are gone. A link may have become a folder."""
        placed = (name for name, file in (self.placed or {}).items() if not file.is_link)
        return sorted(name for name in placed if name not in (self.files or {}))


def _is_unchanged(was: RemoteFile, now: RemoteFile) -> bool:
    """Tell whether size and time are the same. Unlike in `matches`, a gained fraction counts."""
    return was.size == now.size and now.modified in (was.modified, int(was.modified))


def record_copy(transport: Transport, folder: str) -> None:
    """Note every file of a new copy, with the size and time that its own machine gives it."""
    record = record_of(folder)
    if not transport.remote:
        os.makedirs(os.path.dirname(record), 0o700, exist_ok=True)
        with open(record, "wb") as file:
            file.write(listing_here(folder))
        return
    script = (
        f"umask 077; mkdir -p {quote_path(os.path.dirname(record))} &&"
        f" {{ {survey_script([folder], links=True)} }} >{quote_path(record)}"
    )
    checked(transport, script, "record the copy of the project", timeout=TIMEOUT)


def read_copies(transport: Transport, folders: Sequence[str]) -> dict[str, Copy]:
    """Read each copy's files and record, by folder, in two round trips."""
    if not folders:
        return {}
    there = survey(transport, folders, links=True)
    records = _read(transport, [record_of(folder) for folder in folders])
    return {
        folder: Copy(folder, files, parse_files(record), there.clock_ahead)
        for folder, files, record in zip(folders, there.found, records, strict=True)
    }


def is_own_in_run_folder(name: str) -> bool:
    return bool(_OWN_IN_RUN_FOLDER.match(name))


def results_in_run_folders(transport: Transport, folders: Sequence[str]) -> dict[str, Files]:
    """List each run folder's files, except the logs and notes that jobterm keeps there."""
    found = survey(transport, folders, links=True).found if folders else []
    return {
        folder: {name: f for name, f in (files or {}).items() if not is_own_in_run_folder(name)}
        for folder, files in zip(folders, found, strict=True)
    }


class Uploads:
    """Every version of every file that was uploaded to a remote's persistent project folder.

    The record is JSON lines, and only grows, so launches may add to it at once. A line with no
    path tells when it began: the folder may be older than its record.
    """

    def __init__(self, transport: Transport, source_dir: str) -> None:
        self._transport, self._record = transport, record_of(source_dir)
        self._versions: dict[str, list[tuple[int, float, str]]] = {}
        for line in _read(transport, [self._record])[0].splitlines():
            with contextlib.suppress(TypeError, ValueError):
                path, size, modified, sha256 = json.loads(line)
                self._versions.setdefault(path, []).append((size, modified, sha256))

    @staticmethod
    def beginning(source_dir: str) -> str:
        """Shell that starts the record. It must run before the folder is made."""
        record = record_of(source_dir)
        return (
            f"began=0; [ ! -d {quote_path(source_dir)} ] || began=$(($(date +%s) + 1))\n"
            f"mkdir -p {quote_path(os.path.dirname(record))}\n"
            f"[ -s {quote_path(record)} ] ||"
            f' echo "[\\"\\", 0, $began, \\"\\"]" >>{quote_path(record)}\n'
        )

    def owner(self, path: str, file: RemoteFile) -> Literal["jobterm", "job", "unknown"]:
        if any(file.matches(size, time) for size, time, _ in self._versions.get(path, ())):
            return "jobterm"
        began = self._versions.get("")
        unrecorded = path not in self._versions and (not began or file.modified < began[0][1])
        return "unknown" if unrecorded else "job"

    def may_have_sent(self, path: str) -> bool:
        return path in self._versions or not self._versions

    def has_content(self, path: str, local_file: str) -> bool:
        """Whether a file here is still what was once uploaded as `path`, whatever its time."""
        size = os.path.getsize(local_file)
        known = {sha256 for each, _, sha256 in self._versions.get(path, ()) if each == size}
        return any(known) and checksum(local_file) in known

    def add(self, project: str, entries: Sequence[Entry]) -> None:
        """Record files before they are sent, so that a cut upload leaves none unrecorded."""
        lines = (
            [e.path, e.size, e.modified, checksum(f"{project}/{e.path}") if e.size < PIECE else ""]
            for e in entries
        )
        if data := "".join(f"\n{json.dumps(line)}" for line in lines).encode():
            script = f"umask 077; cat >>{quote_path(self._record)}"
            checked(self._transport, script, "record the upload", data=data, timeout=TIMEOUT)


def checksum(path: str) -> str:
    """Return the SHA-256 of a file on this machine; empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def same_content(transport: Transport, pairs: Sequence[tuple[str, str]]) -> set[str]:
    """Compare pairs of a file there and a file here, and return those there that are equal."""
    paths = list(dict.fromkeys(there for there, _ in pairs))
    if not transport.remote:
        sums = [checksum(path) for path in paths]
    elif paths:
        script = 'sum() { echo "$({ sha256sum || shasum -a 256; } 2>/dev/null <"$1")"; }\n'
        script += "".join(f"sum {quote_path(path)}\n" for path in paths)
        answer = checked(transport, script, "compare files", timeout=6 * TIMEOUT)
        sums = [line[:64] for line in answer.decode(errors="replace").splitlines()]
    else:
        return set()
    if len(sums) != len(paths):
        raise ActionFailed(f"Cannot compare files on {machine_title(transport.remote)}.")
    by_path = dict(zip(paths, sums, strict=True))
    return {there for there, here in pairs if by_path[there] and by_path[there] == checksum(here)}


def aside_folder(root: str) -> str:
    """Name a new folder for the files that others are about to replace."""
    return f"{root}/replaced/{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(3).hex()}"


def copy_files(transport: Transport, source: str, target: str, names: Iterable[str]) -> None:
    """Copy files between two folders of one machine, keeping their times and symlinks."""
    names = sorted(names)
    lines = [
        "set -e",
        f"from={quote_path(source)} to={quote_path(target)}",
        'one() { rm -f "$to/$1"; cp -pPR "$from/$1" "$to/$1"; }',
        *(f'mkdir -p "$to"/{quote_path(each)}' for each in {os.path.dirname(n) for n in names}),
        *(f"one {quote_path(name)}" for name in names),
    ]
    if names:
        checked(transport, "\n".join(lines), f"copy files from {source}", timeout=6 * TIMEOUT)


def some_of(names: Iterable[str], most: int = 3) -> str:
    """Name the first few, as in "a, b, c and 4 more"."""
    names = sorted(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _read(transport: Transport, paths: Sequence[str]) -> list[bytes]:
    chunks = read_spans(transport, [Span(path, 0, 1 << 30) for path in paths], timeout=TIMEOUT)
    return [chunk.data if chunk else b"" for chunk in chunks]
