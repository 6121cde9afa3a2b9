"""Which files must go to a remote's lasting project folder, as the copy only links to them."""

import os
import stat
from collections.abc import Iterator

from jobterm.backends.project import git
from jobterm.backends.project.contents import Entry, private_folders
from jobterm.backends.project.ignore import kept_paths
from jobterm.backends.project.request import FreezeRequest, Layout, is_within
from jobterm.backends.project.root import is_work_tree
from jobterm.backends.project.survey import RemoteFile, survey
from jobterm.backends.transport.base import Transport
from jobterm.core.errors import BadInput

_SCRIPTS = (".py", ".sh", ".R", ".jl")


def lasting_changes(
    transport: Transport, request: FreezeRequest, layout: Layout, source_dir: str
) -> list[Entry]:
    """Inputs that differ from the remote's, and code that lives in an output folder."""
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
    # What a job wrote there is never replaced by an older file from here.
    code = [e for e in code if e.path not in there or there[e.path].modified < e.modified]
    return sorted(
        entry
        for entry in {*inputs, *code}
        if entry.path not in there or not there[entry.path].matches(entry.size, entry.modified)
    )


def _code_among_outputs(request: FreezeRequest, layout: Layout) -> list[Entry]:
    """`log = "tools/a.log"` links tools/ away, yet the job still needs tools/train.py.

    Other files stay here: an old result that was sent along could pass for a new one.
    """
    project, folders = request.project, set(layout.output_folders)
    if not folders:
        return []
    skipped = {*private_folders(request), *layout.inputs, *layout.output_files}
    tracked = set((is_work_tree(project) and git.list_files(project, "--cached")) or ())
    return [
        Entry.of(path, os.stat(os.path.join(project, path)))
        for path in sorted(set(kept_paths(project, skipped)))
        if (path in tracked or path.endswith(_SCRIPTS))
        and is_within(path, folders)
        and os.path.isfile(os.path.join(project, path))
    ]


def _walk(
    project: str, path: str, skipped: set[str], above: tuple[tuple[int, int], ...]
) -> Iterator[Entry]:
    """Follows symlinks, since the data that they lead to is not on the remote."""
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
