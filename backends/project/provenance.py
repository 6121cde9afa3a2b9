"""What a run folder records about the code: its commit, and the changes not yet committed."""

import os
import re
import stat
from typing import NamedTuple

from jobterm.backends.project.root import find_project, is_home, is_work_tree
from jobterm.core.config import state_dir
from jobterm.core.resolve import is_inside

LONGEST_DIFF = 4 << 20
# Every run folder gets a copy, so untracked results must not swell it.
LONGEST_UNTRACKED = 1 << 20
_LONGEST_SETTINGS = 64 << 10
_CODE = (
    r"\.(py[xi]?|sh|bash|zsh|sbatch|slurm|sub|[Rr]|jl|lua|pl|rb|m|[cm]?js|ts|rs|go|java|scala"
    r"|cc?|cpp|cuh?|h|hpp|[fF](90)?|sql|smk|nf)$|(^|/)(Makefile|Snakefile|Dockerfile)$"
)
_SETTINGS = r"\.(ya?ml|toml|json|jsonnet|gin|cfg|ini)$|(^|/)requirements[^/]*\.txt$"
_IN_RUN_FOLDER = r"(^|/)\d{8}_\d{6}_\d+_[^/]*/"


class Provenance(NamedTuple):
    commit: str
    diff: bytes  # for `git apply`: tracked files, staged or not, and untracked code


def describe_code(project: str) -> Provenance | None:
    """Read the project's commit and its uncommitted changes.

    None outside git, in a folder that git ignores, and before the first commit.
    """
    top = find_project(project)
    if not is_work_tree(top):
        return None
    from jobterm.backends.project.git import start
    from jobterm.backends.project.ignore import is_ignored

    if top != project and is_ignored(top, os.path.relpath(project, top)):
        return None
    try:
        # `git diff` would rewrite the index; diff-index never does.
        with (
            start(top, "rev-parse", "--verify", "--quiet", "HEAD") as head,
            start(top, "diff-index", "--patch", "--binary", "HEAD", "--") as changes,
        ):
            assert head.stdout and changes.stdout
            commit, diff = head.stdout.read().decode().strip(), changes.stdout.read(LONGEST_DIFF)
            if changes.stdout.read(1):
                diff += b"\n# The diff was cut here: it is longer than jobterm records.\n"
    except OSError:
        return None
    return Provenance(commit, diff + _untracked(top)) if commit else None


def changes_between(project: str, old: Provenance, new: Provenance) -> str | None:
    """Make the patch from one run's code to another's. None if either cannot be put together.

    A scratch repository borrows the project's objects, so nothing is written to the project.
    """
    import tempfile
    from pathlib import Path

    from jobterm.backends.project.git import ask

    objects = ask(project, "rev-parse", "--git-path", "objects")
    if objects is None or not all(re.fullmatch("[0-9a-f]+", each.commit) for each in (old, new)):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        hashed = ["--object-format=sha256"] if len(old.commit) == 64 else []
        if ask(scratch, "init", "--quiet", "--bare", "--template=", *hashed) is None:
            return None
        alternates = Path(scratch, "objects/info/alternates")
        alternates.write_bytes(os.fsencode(os.path.join(project, objects)))

        def git(*arguments: str) -> str | None:
            return ask(scratch, "--git-dir=.", *arguments)

        def tree(code: Provenance) -> str:
            Path(scratch, "patch").write_bytes(code.diff)
            if git("read-tree", code.commit) is None:
                return ""
            if b"diff --git " in code.diff and git("apply", "--cached", "patch") is None:
                return ""
            return (git("write-tree") or "").strip()

        trees = tree(old), tree(new)
        return git("diff-tree", "--patch", "--find-renames", *trees) if all(trees) else None


def _untracked(project: str) -> bytes:
    """A patch that adds the untracked code, and then settings, for as long as they fit."""
    from jobterm.backends.project.git import list_files

    if is_home(project):  # what is untracked there is all that the user owns
        return b""
    state = os.path.relpath(os.path.realpath(state_dir()), os.path.realpath(project))
    paths = [
        path
        for path in list_files(project, "--others", "--exclude-standard") or ()
        if not (is_inside(path, state) or re.search(_IN_RUN_FOLDER, path))
    ]
    patch = left_out = b""
    for kind, longest in (_CODE, LONGEST_UNTRACKED), (_SETTINGS, _LONGEST_SETTINGS):
        for path in filter(re.compile(kind).search, paths):
            try:
                status = os.lstat(full := os.path.join(project, path))
                if not stat.S_ISREG(status.st_mode):
                    continue
                if status.st_size <= min(longest, LONGEST_UNTRACKED - len(patch)):
                    with open(full, "rb") as file:
                        patch += _new_file(path, status.st_mode, file.read(longest))
                elif kind == _CODE and len(left_out) < 4096:
                    left_out += b"# Untracked, and too large to record: %s\n" % _quoted(path)
            except OSError:
                continue  # gone since git saw it, or unreadable
    return patch + left_out


def _new_file(path: str, mode: int, content: bytes) -> bytes:
    """The patch that creates one file. Asking git for it would take a process for each."""
    old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    permissions = 0o755 if mode & stat.S_IXUSR else 0o644
    patch = b"diff --git %s %s\nnew file mode 100%o\n" % (old, new, permissions)
    if not content:
        return patch
    lines = content.removesuffix(b"\n").split(b"\n")
    patch += b"--- /dev/null\n+++ %s\n@@ -0,0 +1,%d @@\n" % (new, len(lines))
    patch += b"".join(b"+%s\n" % line for line in lines)
    return patch if content.endswith(b"\n") else patch + b"\\ No newline at end of file\n"


def _quoted(path: str) -> bytes:
    """Quote a path as git does in a patch."""
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % ord(found[0]), name)
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
