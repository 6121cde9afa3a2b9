"""What a launch asks to have frozen, and where each part of it goes."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from jobterm.core.errors import BadInput

Progress = Callable[[int, int], None]  # bytes done, bytes in all
Tell = Callable[[str], None]  # takes a note for the user


class FreezeRequest(NamedTuple):
    project: str
    root: str  # jobterm's folder on the target machine, absolute
    token: str  # names this copy
    inputs: tuple[str, ...] = ()  # files or folders, relative to the project
    outputs: tuple[str, ...] = ()  # folders, relative to the project
    skip: tuple[str, ...] = ()  # absolute folders on this machine that are never copied
    limit: int = 500 << 20  # bytes, not counting inputs and outputs
    output_files: tuple[str, ...] = ()  # outputs that are single files
    folders: tuple[str, ...] = ()  # made in the copy even if ignored, such as a job's cwd
    # Files or folders that are linked only if they exist: a link to nothing breaks `mkdir`.
    late_outputs: tuple[str, ...] = ()
    result_patterns: tuple[str, ...] = ()  # regular expressions: not copied, unless they are code
    # Folders of both code and results: the code is copied, and all else in them is linked.
    mixed_folders: tuple[str, ...] = ()
    code: str = ""  # a folder whose whole content is copied, in place of the project's files
    state: str = ""  # jobterm's folder on this machine

    @property
    def source(self) -> str:
        return self.code or self.project


class Frozen(NamedTuple):
    folder: str  # the copy
    source_dir: str  # the persistent project folder on that machine
    fingerprint: str


class Layout(NamedTuple):
    """The request's relative paths, checked and normalised."""

    inputs: list[str]
    output_folders: list[str]
    output_files: list[str]
    links: list[str]  # in the copy, each points to the same path under source_dir
    folders: list[str]  # to make in the copy
    optional_links: list[str]  # those of `links` that are made only if they lead somewhere


def locate(request: FreezeRequest, remote: str) -> Frozen:
    """Work out where `freeze` will put things. Nothing is read or made."""
    if not re.fullmatch(r"\w[\w.:+-]*", request.token):
        raise BadInput(f"{request.token!r} cannot name a copy of the project.")
    source_dir = os.path.join(request.root, "projects", project_key(request.project))
    folder = os.path.join(request.root, "snapshots", request.token)
    return Frozen(folder, source_dir if remote else request.project, "")


def record_of(folder: str) -> str:
    """Where the record of a copy, or of a persistent project folder, is kept."""
    return f"{os.path.dirname(os.path.dirname(folder))}/records/{os.path.basename(folder)}"


def project_key(project: str) -> str:
    """Name a project by its folder and a hash of its path, to tell it from others of that name."""
    import hashlib

    path = os.path.realpath(project)
    name = re.sub(r"[^A-Za-z0-9_.-]+", "_", os.path.basename(path)).lstrip(".-")[:60]
    return f"{name or 'project'}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"


def lay_out(request: FreezeRequest) -> Layout:
    project = request.project
    inputs = _checked("inputs", request.inputs)
    outputs = _checked("outputs", request.outputs)
    files = _checked("outputs", request.output_files)
    files += [path for path in outputs if os.path.isfile(os.path.join(project, path))]
    named = {_up_to_symlink(project, path) for path in inputs + outputs + files}
    late = {_up_to_symlink(project, path) for path in _checked("outputs", request.late_outputs)}
    optional, named = late - named, named | late
    links = {path for path in named if named.isdisjoint(parents(path))}
    wanted = _checked("cwd", [path for path in request.folders if os.path.normpath(path) != "."])
    folders = {p for p in wanted if not is_within(p, links) and not _crosses_symlink(project, p)}
    folders.update(parent for path in links | folders for parent in parents(path))
    output_folders = sorted(set(outputs) - set(files))
    # A link to what lies below one of these has been dropped, so it must be made in any case.
    optional = (optional & links) - {parent for path in named for parent in parents(path)}
    return Layout(inputs, output_folders, files, sorted(links), sorted(folders), sorted(optional))


def parents(path: str) -> Iterator[str]:
    """Yield the parents of a relative path, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, folders: Collection[str]) -> bool:
    return path in folders or any(parent in folders for parent in parents(path))


def _checked(key: str, paths: Collection[str]) -> list[str]:
    for path in paths:
        if os.path.normpath(path).partition("/")[0] in ("", ".", "..") or "\0" in path:
            raise BadInput(
                f"`{key}` names {path!r}, which is not inside the project."
                " Give the path of a folder or file in it, such as 'results'."
            )
    return sorted({os.path.normpath(path) for path in paths})


def _up_to_symlink(project: str, path: str) -> str:
    """Cut a path at its first symlink: a link made below that would land outside the copy."""
    steps = [*reversed(list(parents(path))), path]
    return next((step for step in steps if os.path.islink(os.path.join(project, step))), path)


def _crosses_symlink(project: str, path: str) -> bool:
    return os.path.islink(os.path.join(project, _up_to_symlink(project, path)))
