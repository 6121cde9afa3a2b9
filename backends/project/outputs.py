"""What a job's `outputs` name: folders, files or globs."""

import os
import re
from collections.abc import Iterable
from typing import Literal

from jobterm.core.job import Job
from jobterm.core.resolve import is_inside, persistent_path

Kind = Literal["folder", "file", "glob"]

_WILDCARD = re.compile(r"\*\*/|\*+|\?|\[!?[A-Za-z0-9_.-]+\]")
_EXTENSION = re.compile(
    r"\.(?!(v\d+|d|zarr|old|new|bak|tmp)$)"
    r"([A-Za-z][A-Za-z0-9]{0,3}|arrow|feather|ipynb|joblib|jsonl|keras|parquet|pickle|safetensors)"
)
_NUMBERED = re.compile(r"\{(id|attempt|node_rank)(:[^{}]*)?\}")


def kind_of(job: Job, template: str) -> Kind:
    """Tell whether an output is a file, folder or glob: by the project, or else by its spelling."""
    if name := in_project(job, persistent_path(job, template)):
        here = os.path.join(job.place.project, name)
        if os.path.exists(here):
            return "folder" if os.path.isdir(here) else "file"
    if _WILDCARD.search(template):
        return "glob"
    spec = job.spec
    if not _EXTENSION.fullmatch(os.path.splitext(template)[1]):
        return "folder"
    used_as_folder = f"{template}/" in repr((spec.command, spec.creates, spec.log, spec.checkpoint))
    return "folder" if used_as_folder else "file"


def in_project(job: Job, path: str) -> str:
    """Make a path on the job's machine relative to its `{source_dir}`. Empty if it is outside."""
    top = job.place.source_dir
    return os.path.relpath(path, top) if is_inside(path, top) else ""


def fixed_folder(glob: str) -> str:
    """The folder that holds every match."""
    return os.path.dirname(_WILDCARD.split(glob)[0])


def glob_pattern(glob: str, job: Job | None = None) -> str:
    """A regular expression for a glob. A job's is filled in, and starts at its project's top."""
    wildcards = [_translated(each) for each in _WILDCARD.findall(glob)]
    marked = _WILDCARD.sub("\0", glob)
    path = in_project(job, persistent_path(job, marked)) if job else os.path.normpath(marked)
    first, *rest = map(re.escape, path.split("\0"))
    return first + "".join(wild + text for wild, text in zip(wildcards, rest, strict=False))


def log_pattern(job: Job) -> str:
    """A regular expression for its `log`, whichever job, attempt or rank wrote it."""
    path = in_project(job, persistent_path(job, _NUMBERED.sub("\0", job.spec.log)))
    return r"\d+".join(map(re.escape, path.split("\0"))) + r"(\.(rank)?\d+)*"


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Compile patterns into one that matches any path that they name, and all below it."""
    return re.compile(rf"(?s)(?:{'|'.join(sorted(set(patterns))) or '(?!)'})(?:/|\Z)")


def _translated(wildcard: str) -> str:
    if wildcard.startswith("["):
        with_negation = wildcard.replace("[!", "[^")
        try:
            return re.compile(with_negation).pattern
        except re.error:  # a range that runs backwards
            return re.escape(wildcard)
    return {"?": "[^/]", "*": "[^/]*", "**/": "(?:.*/)?"}.get(wildcard, ".*")
