"""What travels with a job whose machine shares no files with the submit machine.

The job's folder in the queue is the batch's, which holds a link to each folder that files come
from or go back to. So HTCondor's lists, which cannot quote, hold only names that jobterm chose.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends.condor.commands import Commands, passed_through
from jobterm.backends.condor.layout import digest, first_attempt
from jobterm.backends.condor.syntax import literal
from jobterm.backends.script.paths import lasting_word
from jobterm.core.job import Job
from jobterm.core.resolve import filled, is_inside, lasting_path, work_dir

_MOST_PATHS = 20


class Cargo(NamedTuple):
    """Paths from the top of the project."""

    sent: list[str]
    folders: list[str]  # of results
    lasting: list[str]  # go back to the project, and not to its frozen copy


def asked_for(job: Job) -> bool | None:
    """None where the job leaves it to the pool."""
    choice = passed_through(job).get("should_transfer_files", "") if job.spec.condor else ""
    return choice.upper() not in ("NO", "FALSE") if choice else None


def top(job: Job) -> str:
    """The folder that is packed."""
    project = job.place.frozen or job.place.source_dir
    return project if is_inside(work_dir(job), project) else work_dir(job)


def lasting_top(job: Job) -> str:
    return job.place.source_dir if top(job) == job.place.frozen else top(job)


def archive(job: Job) -> str:
    return f"code-{digest(top(job))}"


def link(folder: str) -> str:
    return f"to-{digest(folder)}"


def stand_in(job: Job) -> str:
    """Written for the scratch folder, which is known only once the job runs."""
    return f"/jobterm-scratch-{job.attempt.token}"


def in_scratch(job: Job) -> Job:
    source = f"{stand_in(job)}/source"
    spec = job.spec._replace(remote_dir=source, cwd=os.path.relpath(work_dir(job), top(job)))
    place = job.place._replace(source_dir=source, frozen=source)
    return job._replace(run_dir=f"{stand_in(job)}/run", spec=spec, place=place)


def _relative(job: Job, template: str) -> str:
    path = lasting_path(job, template) if template else ""
    inside = is_inside(path, lasting_top(job)) and not is_inside(path, job.run_dir)
    return os.path.relpath(path, lasting_top(job)) if path and inside else ""


def _named(job: Job, templates: Iterable[str]) -> list[str]:
    return [path for each in templates if (path := _relative(job, each)) not in ("", ".")]


def _results(job: Job) -> tuple[list[str], list[str]]:
    """Its folders of results, and the results that lie at the very top."""
    files = _named(job, (job.spec.creates, job.spec.log))
    folders = [*_named(job, job.spec.outputs), *filter(None, map(os.path.dirname, files))]
    return folders, [path for path in files if "/" not in path]


def cargo_for(jobs: Sequence[Job], batch: Sequence[Job]) -> Cargo:
    """For the jobs of one step. Results are sent only to a job that may need them."""
    job, spec = jobs[0], jobs[0].spec
    earlier = [
        other
        for other in batch
        if other.step in job.after_steps or (job.in_sequence and other.step < job.step)
    ]
    folders = _outermost(path for each in (*earlier, *jobs) for path in _results(each)[0])
    needs = earlier or job.after_ids or spec.checkpoint or spec.resume_args or spec.resume_env
    promised = [
        path
        for other in earlier
        if other.step in job.after_steps or other.state == "done"
        for path in _named(other, [other.spec.creates])
        if "/" not in path
    ]
    inputs = [path for each in jobs for path in _named(each, each.spec.inputs)]
    sent = _sendable([*inputs, *promised, *(folders if needs else ())])
    lasting = _outermost([*sent, *folders, *(path for each in jobs for path in _results(each)[1])])
    return Cargo(sent, folders, lasting if top(job) != lasting_top(job) else [])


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


def _extra_inputs(job: Job) -> list[str]:
    listed = passed_through(job).get("transfer_input_files", "").split(",")
    return [each.strip().rstrip("/") for each in listed if each.strip()]


def linked_folders(job: Job, cargo: Cargo) -> set[str]:
    parents = {os.path.dirname(f"{lasting_top(job)}/{path}") for path in cargo.sent}
    return {top(job), lasting_top(job), os.path.dirname(job.run_dir), *parents}


def transfer_commands(job: Job, part: str, cargo: Cargo) -> Commands:
    def through_link(path: str) -> str:
        return f"{link(os.path.dirname(path))}/{literal(os.path.basename(path))}"

    code, run = archive(job), through_link(job.run_dir)
    inputs = [
        *("jobterm-start.sh", "jobterm-transfer.sh", f"{job.attempt.token}.sh", run),
        *(f"{part}.env", f"{part}.cargo"),
        *(f"{code}.{kind}" for kind in ("tgz", "commit", "diff")),
        *(through_link(f"{lasting_top(job)}/{path}") for path in cargo.sent),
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
    """What `sh/transfer.sh` reads."""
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
        "source_link": link(lasting_top(job)),
        "top_link": link(top(job)),
    }
    lists = {
        "result_folders": _outermost(_results(job)[0]),
        "extra_inputs": [os.path.basename(path) for path in _extra_inputs(job)],
    }
    default_log = f"{away.run_dir}/attempt-$JOBTERM_ATTEMPT/log"
    log = lasting_word(away, job.spec.log) if job.spec.log else default_log
    assigned = " ".join(f"{name}={quote(value)}" for name, value in values.items())
    return f"{assigned}\n{_printers(lists)}log_path() {{ printf %s {log}; }}"


def cargo_file(cargo: Cargo) -> str:
    return _printers({"sent_paths": cargo.sent, "lasting_paths": cargo.lasting})


def _printers(lists: Mapping[str, Sequence[str]]) -> str:
    """For each list, a shell function that prints it."""
    printing = ["printf", r"%s\n"]
    return "".join(
        f"{name}() {{ {join([*printing, *lines]) if lines else ':'}; }}\n"
        for name, lines in lists.items()
    )
