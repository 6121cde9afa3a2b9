"""Freezing the project on this machine."""

import fcntl
import hashlib
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress

from jobterm.backends.project.contents import FOLDER, Entry, Manifest, file_signature
from jobterm.backends.project.digests import LARGE, Digests, version_of
from jobterm.backends.project.request import FreezeRequest, Frozen, Layout, Progress
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.store import disk

_FICLONE = 0x40049409


def copy_here(
    place: Frozen, layout: Layout, entries: list[Entry], report: Progress, request: FreezeRequest
) -> Manifest:
    project = place.source_dir
    for path in layout.inputs:
        if not os.path.exists(os.path.join(project, path)):
            raise BadInput(f"`inputs` names {path!r}, which is not in {project}.")
    if os.path.lexists(place.folder):
        raise ActionFailed(f"A copy of the project is already at {place.folder}.")
    snapshots = os.path.dirname(place.folder)
    os.makedirs(os.path.dirname(snapshots), 0o700, exist_ok=True)
    os.makedirs(snapshots, 0o700, exist_ok=True)
    unfinished = tempfile.mkdtemp(prefix=".part-", dir=snapshots)
    try:
        manifest: Manifest = {}
        digests = Digests(request.state, request.project)
        done, total = 0, sum(entry.size for entry in entries)
        for entry in entries:
            manifest[entry.path] = _copy(entry, request.source, project, unfinished, digests)
            done += entry.size
            report(done, total)
        _link(layout, project, unfinished)
        os.rename(unfinished, place.folder)
    except BaseException:
        shutil.rmtree(unfinished, ignore_errors=True)
        raise
    digests.save()
    return manifest


def _copy(entry: Entry, folder: str, project: str, copy: str, digests: Digests) -> str:
    """Copy one entry, and return the signature of what was copied: the original may be changing."""
    source, target = f"{folder}/{entry.path}", f"{copy}/{entry.path}"
    if stat.S_ISDIR(entry.mode):
        os.mkdir(target)
        return FOLDER
    if stat.S_ISLNK(entry.mode):
        pointed = os.readlink(source)
        os.symlink(_still_reaching(pointed, entry.path, project), target)
        return f"link {pointed}"
    new = os.open(target, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        if entry.size < LARGE:
            disk.write_all(new, content := disk.read(source))
            sha256 = hashlib.sha256(content).hexdigest()
        else:
            sha256 = _copy_large(source, new, digests)
        os.chmod(new, entry.mode & 0o777)
        os.utime(new, (entry.modified, entry.modified))
    finally:
        os.close(new)
    return file_signature(entry, sha256)


def _copy_large(source: str, target: int, digests: Digests) -> str:
    with open(source, "rb", buffering=0) as original:
        version = version_of(old := original.fileno())
        _copy_content(old, target)
        return digests.sha256(target, version if version == version_of(old) else "")


def _copy_content(source: int, target: int) -> None:
    """Copy a file's bytes, by sharing its blocks where the filesystem can."""
    with suppress(OSError):
        if sys.platform == "linux":
            fcntl.ioctl(target, _FICLONE, source)
            return
    with suppress(OSError, AttributeError):  # an NFS server copies, or shares, by itself
        while os.copy_file_range(source, target, 1 << 30):
            pass
    while block := os.read(source, 1 << 20):
        disk.write_all(target, block)


def _still_reaching(pointed: str, path: str, project: str) -> str:
    """Make a link's target absolute if it leaves the project, or it would dangle in the copy."""
    reached = os.path.normpath(os.path.join(os.path.dirname(path), pointed))
    if reached.partition("/")[0] != "..":
        return pointed
    return os.path.normpath(os.path.join(os.path.realpath(project), reached))


def _link(layout: Layout, project: str, copy: str) -> None:
    for folder in [*layout.output_folders, *map(os.path.dirname, layout.output_files)]:
        os.makedirs(os.path.join(project, folder), exist_ok=True)
    for folder in layout.folders:
        os.makedirs(os.path.join(copy, folder), exist_ok=True)
    for path in layout.links:
        if path not in layout.optional_links or os.path.lexists(os.path.join(project, path)):
            os.symlink(os.path.join(project, path), os.path.join(copy, path))
