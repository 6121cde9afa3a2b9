"""What goes into a frozen copy, and the fingerprint of that."""

import hashlib
import heapq
import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jobterm.backends.project import git
from jobterm.backends.project.digests import Digests, version_of
from jobterm.backends.project.ignore import kept_paths
from jobterm.backends.project.outputs import matcher
from jobterm.backends.project.request import FreezeRequest, Layout, is_within
from jobterm.backends.project.root import is_work_tree
from jobterm.core.errors import BadInput

FOLDER = "folder"
SCRIPTS = (".py", ".sh", ".R", ".jl")
# Past the limit, how many more files are looked at to name the largest.
_LOOK_FURTHER = 20_000

# Each path's signature: FOLDER, "link TARGET" or "file MODE SHA256".
Manifest = dict[str, str]


class Entry(NamedTuple):
    path: str  # relative to the project
    mode: int
    size: int
    modified: float

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "Entry":
        size = status.st_size if stat.S_ISREG(status.st_mode) else 0
        return cls(path, status.st_mode, size, status.st_mtime)


def list_contents(request: FreezeRequest, layout: Layout) -> list[Entry]:
    """List what a copy will hold, each folder first. Raises BadInput past the size limit."""
    entries: dict[str, Entry] = {}
    size = beyond = 0
    if request.code:
        for path in _all_in(request.code):
            if path not in entries and not is_within(path, layout.links):
                _add(entries, request.code, path)
        return sorted(entries.values())
    results = matcher(request.result_patterns)
    tracked = tracked_files(request.project) if request.result_patterns else set()
    for path in kept_paths(request.project, {*layout.links, *private_folders(request)}):
        if results.match(path) and not (path in tracked or path.endswith(SCRIPTS)):
            continue
        if path not in entries and _add(entries, request.project, path):
            size += entries[path].size
            beyond += size > request.limit
            if beyond > _LOOK_FURTHER:
                break
    if beyond:
        raise BadInput(_too_large(request, list(entries.values())))
    return sorted(entries.values())


def _all_in(folder: str) -> Iterator[str]:
    for top, folders, files in os.walk(folder):
        yield from (os.path.relpath(f"{top}/{name}", folder) for name in (*folders, *files))


def tracked_files(project: str) -> set[str]:
    return set((is_work_tree(project) and git.list_files(project, "--cached")) or ())


def private_folders(request: FreezeRequest) -> set[str]:
    """Those of jobterm's own folders, and the user's SSH keys, that lie inside the project."""
    project = os.path.realpath(request.project)
    snapshots = os.path.join(request.root, "snapshots")
    folders = [*request.skip, request.root, snapshots, os.path.expanduser("~/.ssh")]
    return {os.path.relpath(os.path.realpath(folder), project) for folder in folders}


def describe(request: FreezeRequest, entries: list[Entry]) -> Manifest:
    digests, source = Digests(request.state, request.project), request.source
    manifest = {e.path: _signature(f"{source}/{e.path}", e, digests) for e in entries}
    digests.save()
    return manifest


def file_signature(entry: Entry, sha256: str) -> str:
    return f"file {entry.mode & 0o777:o} {sha256}"


def fingerprint_of(manifest: Mapping[str, str]) -> str:
    """Hash a manifest, without its folders: jobs and git leave empty ones about."""
    lines = (f"{path}\0{sign}\0" for path, sign in sorted(manifest.items()) if sign != FOLDER)
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def _add(entries: dict[str, Entry], project: str, path: str) -> bool:
    """Add an entry for a path and its folders. False if it is gone, or cannot be copied."""
    parent = path.rpartition("/")[0]
    if parent and parent not in entries and not _add(entries, project, parent):
        return False
    if parent and not stat.S_ISDIR(entries[parent].mode):
        return False  # git remembers a folder that has since become a symlink
    try:
        status = os.lstat(f"{project}/{path}")
    except (FileNotFoundError, NotADirectoryError):
        return False
    if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        return False
    entries[path] = Entry.of(path, status)
    return True


def _signature(full_path: str, entry: Entry, digests: Digests) -> str:
    if stat.S_ISDIR(entry.mode):
        return FOLDER
    if stat.S_ISLNK(entry.mode):
        return f"link {os.readlink(full_path)}"
    with open(full_path, "rb", buffering=0) as file:
        return file_signature(entry, digests.sha256(file.fileno(), version_of(file.fileno())))


def _too_large(request: FreezeRequest, entries: list[Entry]) -> str:
    folders: Counter[str] = Counter()
    for entry in entries:
        top, _, below = entry.path.partition("/")
        if below:
            folders[top + "/"] += entry.size
    files = [(e.path, e.size) for e in heapq.nlargest(5, entries, key=lambda e: e.size)]
    lines = [f"{request.project} holds over {_size_text(request.limit)}, too much to copy."]
    for title, sizes in ("files", files), ("folders", folders.most_common(3)):
        if named := ", ".join(f"{path!r} ({_size_text(size)})" for path, size in sizes if size):
            lines.append(f"Largest {title}: {named}.")
    lines.append("Add them to .gitignore, or name data in `inputs` and results in `outputs`.")
    return "\n".join(lines)


def summary(entries: list[Entry]) -> str:
    """Sum up the files, as in "12 files, 3 MB; largest: data/ (2.9 MB)"."""
    files = [entry for entry in entries if not stat.S_ISDIR(entry.mode)]
    tops: Counter[str] = Counter()
    for entry in files:
        top, slash, _ = entry.path.partition("/")
        tops[top + slash] += entry.size
    largest = ", ".join(f"{top} ({_size_text(size)})" for top, size in tops.most_common(3))
    total = f"{len(files)} file{'s' * (len(files) != 1)}, {_size_text(tops.total())}"
    return f"{total}; largest: {largest}" if files else total


def _size_text(size: int) -> str:
    for unit, shift in ("GB", 30), ("MB", 20), ("kB", 10):
        if size >> shift:
            return f"{size / (1 << shift):.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"
