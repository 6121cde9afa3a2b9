"""Which paths of a project are not ignored: by git's word, or by .gitignore files without it."""

import contextlib
import os
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from jobterm.backends.project import git
from jobterm.backends.project.request import is_within
from jobterm.backends.project.root import is_work_tree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NEVER = {".git", ".hg", ".svn"}
_Rules = list[tuple[str, "GitIgnoreSpec"]]  # the folder of each .gitignore, innermost first


def kept_paths(project: str, skipped: Collection[str], prefix: str = "") -> Iterator[str]:
    """Yield the paths that no ignore rule excludes, from `project`. Some may repeat, or be gone."""
    folder = os.path.join(project, prefix)
    listed = _ask_git(folder) if is_work_tree(folder) else None
    if listed is None:
        yield from _walk(project, skipped, prefix, [])
        return
    for name in listed:
        path = prefix + name.rstrip("/")
        if not is_within(path, skipped):
            yield path
            full = os.path.join(project, path)
            if os.path.isdir(full) and not os.path.islink(full) and is_work_tree(full):
                yield from kept_paths(project, skipped, path + "/")  # a submodule


def is_ignored(project: str, path: str) -> bool:
    """Whether ignore rules keep a file, or a folder and all it holds, out of the project's copy."""
    steps = path.split("/")
    for depth in range(len(steps) - 1, 0, -1):
        if is_work_tree(submodule := os.path.join(project, *steps[:depth])):
            outer, inner = "/".join(steps[:depth]), "/".join(steps[depth:])
            return is_ignored(project, outer) or is_ignored(submodule, inner)
    if is_work_tree(project):
        is_folder = os.path.isdir(os.path.join(project, path))
        asked = ["--cached", "--others", "--exclude-standard", *["--directory"] * is_folder]
        # Git names an untracked folder that is not ignored even if it is empty.
        if (listed := git.list_files(project, *asked, "--", f":(literal){path}")) is not None:
            return not listed
    rules: _Rules = []
    prefix = ""
    for step in steps:
        if os.path.isfile(file := os.path.join(project, prefix, ".gitignore")):
            rules.insert(0, (prefix, _read_rules(file)))
        prefix += step + "/" * os.path.isdir(os.path.join(project, prefix, step))
        if _is_ignored(prefix, rules):
            return True
    return False


def _ask_git(folder: str) -> list[str] | None:
    files = git.list_files(folder, "--cached", "--others", "--exclude-standard")
    # Only this form names empty folders, which a job may expect to write in.
    folders = git.list_files(folder, "--others", "--exclude-standard", "--directory")
    return None if files is None else sorted({*files, *(folders or ())})


def _walk(project: str, skipped: Collection[str], prefix: str, rules: _Rules) -> Iterator[str]:
    folder = os.path.join(project, prefix)
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if any(entry.name == ".gitignore" and entry.is_file() for entry in entries):
        rules = [(prefix, _read_rules(os.path.join(folder, ".gitignore"))), *rules]
    for entry in entries:
        path, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if entry.name in _NEVER or path in skipped or _is_ignored(path + "/" * is_folder, rules):
            continue
        yield path
        if is_folder and is_work_tree(entry.path):
            yield from kept_paths(project, skipped, path + "/")
        elif is_folder:
            yield from _walk(project, skipped, path + "/", rules)


def _read_rules(file: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    valid = []
    with open(file, encoding="utf-8-sig", errors="surrogateescape") as lines:
        for line in lines.read().splitlines():
            with contextlib.suppress(ValueError):  # git, too, passes over a malformed pattern
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _is_ignored(path: str, rules: _Rules) -> bool:
    for prefix, spec in rules:
        verdict = spec.check_file(path.removeprefix(prefix)).include
        if verdict is not None:
            return verdict
    return False
