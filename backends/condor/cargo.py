"""Which files travel with a job whose machine shares none with the submit machine."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jobterm.backends.project.outputs import Kind, fixed_folder, kind_of
from jobterm.core.graph import Graph
from jobterm.core.job import Job
from jobterm.core.resolve import is_inside, persistent_path, work_dir

_MOST_PATHS = 20


class Cargo(NamedTuple):
    """Paths from the top of the project."""

    sent: list[str]
    folders: list[str]  # of results
    persistent: list[str]  # go back to the project, and not to its frozen copy


def top(job: Job) -> str:
    """The folder that is packed."""
    project = job.place.frozen or job.place.source_dir
    return project if is_inside(work_dir(job), project) else work_dir(job)


def persistent_top(job: Job) -> str:
    return job.place.source_dir if top(job) == job.place.frozen else top(job)


def cargo_for(jobs: Sequence[Job], batch: Sequence[Job]) -> Cargo:
    """For the jobs of one step. Results are sent only to a job that may need them."""
    job, spec = jobs[0], jobs[0].spec
    graph = Graph({other.id: other for other in batch if other.batch_id == job.batch_id})
    needed = set(graph.needed(job))
    earlier = [graph.jobs[each] for each in sorted(needed.union(graph.written_before(job)))]
    folders = _outermost(path for each in (*earlier, *jobs) for path in _results(each)[0])
    needs = earlier or job.after_ids or spec.checkpoint or spec.resume_args or spec.resume_env
    promised = [
        path
        for other in earlier
        if other.id in needed or other.state == "done"
        for path in _named(other, [other.spec.creates])
        if "/" not in path
    ]
    inputs = [path for each in jobs for path in _named(each, each.spec.inputs)]
    unfrozen = [path for path in folders if path not in job.place.frozen_folders]
    sent = _sendable([*inputs, *promised, *(unfrozen if needs else ())])
    singles = (path for each in jobs for path in _results(each)[1])
    globs = (path for each in jobs for path in _named(each, _outputs(each, "glob")))
    persistent = _outermost([*sent, *folders, *singles, *globs])
    return Cargo(sent, folders, persistent if top(job) != persistent_top(job) else [])


def result_folders(job: Job) -> list[str]:
    """Those that it may expect to find."""
    return sorted({*_results(job)[0], *_named(job, map(fixed_folder, _outputs(job, "glob")))})


def _results(job: Job) -> tuple[list[str], list[str]]:
    """Its folders of results, and the results that lie at the very top."""
    singles, whole = _outputs(job, "file"), _outputs(job, "folder")
    files = _named(job, (job.spec.creates, job.spec.log, *singles))
    folders = [*_named(job, whole), *filter(None, map(os.path.dirname, files))]
    return folders, [path for path in files if "/" not in path]


def _outputs(job: Job, kind: Kind) -> list[str]:
    return [each for each in job.spec.outputs if kind_of(job, each) == kind]


def _named(job: Job, templates: Iterable[str]) -> list[str]:
    return [path for each in templates if (path := _relative(job, each)) not in ("", ".")]


def _relative(job: Job, template: str) -> str:
    path = persistent_path(job, template) if template else ""
    inside = is_inside(path, persistent_top(job)) and not is_inside(path, job.run_dir)
    return os.path.relpath(path, persistent_top(job)) if path and inside else ""


def _outermost(paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda each: each.split("/")):
        if not kept or not is_inside(path, kept[-1]):
            kept.append(path)
    return kept


def _sendable(paths: Iterable[str]) -> list[str]:
    """All arrive side by side under their last names, so a parent goes for any that cannot."""
    paths = _outermost(paths)
    names = [os.path.basename(path) for path in paths]
    awkward = {
        path
        for path, name in zip(paths, names, strict=True)
        if "/" in path
        and (
            len(paths) > _MOST_PATHS or names.count(name) > 1 or "," in name or name != name.strip()
        )
    }
    if not awkward:
        return paths
    return _sendable(os.path.dirname(path) if path in awkward else path for path in paths)
