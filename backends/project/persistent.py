"""Which files must go to a remote's persistent project folder, as the copy only links to them."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from jobterm.backends.project.contents import SCRIPTS, Entry, private_folders, tracked_files
from jobterm.backends.project.ignore import kept_paths
from jobterm.backends.project.ownership import (
    Uploads,
    aside_folder,
    copy_files,
    same_content,
    some_of,
)
from jobterm.backends.project.request import FreezeRequest, Layout, Tell, is_within, lay_out
from jobterm.backends.project.survey import RemoteFile, survey
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import existing
from jobterm.core.errors import BadInput


def persistent_changes(
    transport: Transport, request: FreezeRequest, layout: Layout, source_dir: str
) -> list[tuple[Entry, RemoteFile | None]]:
    """List the inputs, and code in output folders, that differ on the remote, with its file."""
    code = _code_among_outputs(request, layout)
    paths = [*layout.inputs, *(entry.path for entry in code)]
    if not paths:
        return []
    there: dict[str, RemoteFile] = {}
    found = survey(transport, [f"{source_dir}/{path}" for path in paths]).found
    for path, files in zip(paths, found, strict=True):
        if files is None and not os.path.exists(os.path.join(request.project, path)):
            raise BadInput(
                f"`inputs` names {path!r}, which is neither in {request.project}"
                f" nor in {source_dir} on {transport.remote}."
            )
        there |= {f"{path}/{name}".rstrip("/"): file for name, file in (files or {}).items()}
    skipped = private_folders(request)
    inputs = {e for path in layout.inputs for e in _walk(request.project, path, skipped, ())}
    return [
        (entry, there.get(entry.path))
        for entry in sorted({*inputs, *code})
        if entry.path not in there or not there[entry.path].matches(entry.size, entry.modified)
    ]


def lost_from_persistent(
    transport: Transport, request: FreezeRequest, source_dir: str
) -> list[str]:
    """Uploaded inputs and output folders that the remote has lost, and a new copy would restore."""
    layout = lay_out(request)
    paths = [*layout.inputs, *layout.output_folders]
    if not (transport.remote and paths):
        return []
    folders = existing(transport, [f"{source_dir}/{path}" for path in layout.output_folders])
    lost = [path for path in layout.output_folders if f"{source_dir}/{path}" not in folders]
    with suppress(BadInput):  # an input that is nowhere cannot be restored
        absent = [
            e.path
            for e, file in persistent_changes(transport, request, layout, source_dir)
            if not file
        ]
        uploads = Uploads(transport, source_dir)
        lost += [path for path in absent if uploads.may_have_sent(path)]
    return lost


def clear_for_upload(
    transport: Transport,
    request: FreezeRequest,
    source_dir: str,
    changes: list[tuple[Entry, RemoteFile | None]],
    tell: Tell,
) -> list[Entry]:
    """Pick the `changes` that overwrite no result, and record them as jobterm's own.

    A file that is older than the record may be a job's or an earlier upload. If the one here is
    newer, and is an input or a script, it is sent, and the remote's is set aside first.
    """
    if not changes:
        return []
    uploads, project, remote = Uploads(transport, source_dir), request.project, transport.remote
    others = [(e, file) for e, file in changes if file and uploads.owner(e.path, file) != "jobterm"]
    alike = [
        (f"{source_dir}/{e.path}", f"{project}/{e.path}") for e, f in others if e.size == f.size
    ]
    same = same_content(transport, alike)
    inputs = {os.path.normpath(path) for path in request.inputs}
    differing = {e.path for e, _ in others if f"{source_dir}/{e.path}" not in same}
    displaced = differing & {
        entry.path
        for entry, file in others
        if uploads.owner(entry.path, file) == "unknown"
        and file.modified < entry.modified
        and (is_within(entry.path, inputs) or entry.path.endswith(SCRIPTS))
    }
    if displaced:
        aside = aside_folder(request.root)
        copy_files(transport, source_dir, aside, displaced)
        tell(f"replaced {some_of(displaced)} on {remote}; what was there is now in {aside}")
    if kept := differing - displaced:
        tell(
            f"not uploaded, as a job wrote the version on {remote}: {some_of(kept)}."
            f" `jobterm pull` fetches it; to send yours, first remove it from {source_dir}"
        )
    staying = {entry.path for entry, _ in others} - displaced
    going = [entry for entry, _ in changes if entry.path not in staying]
    uploads.add(project, going)
    return going


def _code_among_outputs(request: FreezeRequest, layout: Layout) -> list[Entry]:
    """List the code in output folders: with `outputs = "tools"`, a job still needs tools/train.py.

    Other files stay here: an old result that was sent along could pass for a new one.
    """
    project, folders = request.project, set(layout.output_folders)
    if not folders:
        return []
    skipped = {*private_folders(request), *layout.inputs, *layout.output_files}
    tracked = tracked_files(project)
    return [
        Entry.of(path, os.stat(os.path.join(project, path)))
        for path in sorted(set(kept_paths(project, skipped)))
        if (path in tracked or path.endswith(SCRIPTS))
        and is_within(path, folders)
        and os.path.isfile(os.path.join(project, path))
    ]


def _walk(
    project: str, path: str, skipped: set[str], above: tuple[tuple[int, int], ...]
) -> Iterator[Entry]:
    """Yield the files at or below a path, following symlinks: the remote lacks their targets."""
    full = os.path.join(project, path)
    if not os.path.exists(full):
        return
    status = os.stat(full)
    identity = (status.st_dev, status.st_ino)
    if stat.S_ISREG(status.st_mode):
        yield Entry.of(path, status)
    elif stat.S_ISDIR(status.st_mode) and identity not in above:
        for name in os.listdir(full):
            if f"{path}/{name}" not in skipped:
                yield from _walk(project, f"{path}/{name}", skipped, (*above, identity))
