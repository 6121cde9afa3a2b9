"""File transfer: what travels with a job whose machine shares no files with the submit machine.

The job's folder in the queue is the batch's, which holds a link to each folder that files come
from or go back to. So HTCondor's lists, which cannot quote, hold only names that jobterm chose.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from shlex import join
from typing import NamedTuple

from jobterm.backends.condor.commands import Commands, passed_through
from jobterm.backends.condor.layout import digest, start_scripts
from jobterm.backends.condor.syntax import literal
from jobterm.backends.project.outputs import Kind, fixed_folder, kind_of
from jobterm.backends.scheduler.starter import assignments, first_attempt
from jobterm.backends.script.paths import persistent_word
from jobterm.core.graph import Graph
from jobterm.core.job import Job
from jobterm.core.resolve import filled, is_inside, persistent_path, work_dir

_MOST_PATHS = 20


class TransferPaths(NamedTuple):
    """What travels with the jobs of a part, as paths from the top of the project."""

    sent: list[str]
    folders: list[str]  # of results
    persistent: list[str]  # go back to the project, and not to its frozen copy


def top(job: Job) -> str:
    """Return the folder that is packed."""
    project = job.place.frozen or job.place.source_dir
    return project if is_inside(work_dir(job), project) else work_dir(job)


def persistent_top(job: Job) -> str:
    return job.place.source_dir if top(job) == job.place.frozen else top(job)


def paths_for(jobs: Sequence[Job], batch: Sequence[Job]) -> TransferPaths:
    """Choose what travels with one step's jobs. Results go only to a job that may need them."""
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
    return TransferPaths(sent, folders, persistent if top(job) != persistent_top(job) else [])


def result_folders(job: Job) -> list[str]:
    """List the folders of results that the job may expect to find."""
    return sorted({*_results(job)[0], *_named(job, map(fixed_folder, _outputs(job, "glob")))})


def _results(job: Job) -> tuple[list[str], list[str]]:
    """List its folders of results, and the results that lie at the very top."""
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
    """Choose paths that can arrive side by side under their last names, or else their parents."""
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


def asked_for(job: Job) -> bool | None:
    """Tell whether the job asks for a transfer, or None if it leaves that to the pool."""
    choice = passed_through(job).get("should_transfer_files", "") if job.spec.condor else ""
    return choice.upper() not in ("NO", "FALSE") if choice else None


def archive(job: Job) -> str:
    return f"code-{digest(top(job))}"


def link(folder: str) -> str:
    return f"to-{digest(folder)}"


def stand_in(job: Job) -> str:
    """Return what stands for the scratch folder, which is known only once the job runs."""
    return f"/jobterm-scratch-{job.attempt.token}"


def in_scratch(job: Job, tree: str = "") -> Job:
    source = f"{tree or stand_in(job)}/source"
    spec = job.spec._replace(remote_dir=source, cwd=os.path.relpath(work_dir(job), top(job)))
    place = job.place._replace(source_dir=source, frozen=source)
    return job._replace(run_dir=f"{stand_in(job)}/run", spec=spec, place=place)


def _extra_inputs(job: Job) -> list[str]:
    listed = passed_through(job).get("transfer_input_files", "").split(",")
    return [each.strip().rstrip("/") for each in listed if each.strip()]


def linked_folders(job: Job, carried: TransferPaths) -> set[str]:
    parents = {os.path.dirname(f"{persistent_top(job)}/{path}") for path in carried.sent}
    return {top(job), persistent_top(job), os.path.dirname(job.run_dir), job.place.root, *parents}


def through_link(path: str) -> str:
    return f"{link(os.path.dirname(path))}/{literal(os.path.basename(path))}"


def transfer_commands(job: Job, part: str, carried: TransferPaths) -> Commands:
    code, run = archive(job), through_link(job.run_dir)
    inputs = [
        *(*start_scripts().files, f"jobs/{job.attempt.token}.sh", run),
        *(f"parts/{part}.env", f"parts/{part}.cargo"),
        *(f"{code}.{kind}" for kind in ("tgz", "commit", "diff")),
        *(through_link(f"{persistent_top(job)}/{path}") for path in carried.sent),
        *(p if "://" in p else os.path.join(literal(work_dir(job)), p) for p in _extra_inputs(job)),
    ]
    log = f"{run}/log-$$([NumJobStarts + {first_attempt(job)}])"
    return {
        "should_transfer_files": "YES",
        "when_to_transfer_output": "ON_EXIT",
        "transfer_input_files": ", ".join(inputs),
        "transfer_output_files": "jobterm-back/",
        "output": log,
        "error": log,
        "stream_output": "true",
        "stream_error": "true",
    }


def settings(job: Job, part: str) -> str:
    """Write the settings that `sh/transfer.sh` reads."""
    away = in_scratch(job)
    values = {
        "stand_in": stand_in(job),
        "archive": archive(job),
        "part": part,
        "work": away.spec.cwd,
        "checkpoint": filled(job, job.spec.checkpoint),
        "source_dir": job.place.source_dir,
        "run_name": os.path.basename(job.run_dir),
        "runs_link": link(os.path.dirname(job.run_dir)),
        "source_link": link(persistent_top(job)),
        "top_link": link(top(job)),
    }
    lists = {
        "result_folders": result_folders(job),
        "extra_inputs": [os.path.basename(path) for path in _extra_inputs(job)],
    }
    default_log = f"{away.run_dir}/attempt-$JOBTERM_ATTEMPT/log"
    log = persistent_word(away, job.spec.log) if job.spec.log else default_log
    return f"{assignments(values)}\n{printers(lists)}log_path() {{ printf %s {log}; }}"


def paths_file(carried: TransferPaths) -> str:
    return printers({"sent_paths": carried.sent, "persistent_paths": carried.persistent})


def printers(lists: Mapping[str, Sequence[str]]) -> str:
    """Write, for each list, a shell function that prints it."""
    printing = ["printf", r"%s\n"]
    return "".join(
        f"{name}() {{ {join([*printing, *lines]) if lines else ':'}; }}\n"
        for name, lines in lists.items()
    )
