"""How HTCondor is told to carry a job's cargo there and back.

The job's folder in the queue is the batch's, which holds a link to each folder that files come
from or go back to. So HTCondor's lists, which cannot quote, hold only names that jobterm chose.
"""

import os
from collections.abc import Mapping, Sequence
from shlex import join

from jobterm.backends.condor.cargo import Cargo, persistent_top, result_folders, top
from jobterm.backends.condor.commands import Commands, passed_through
from jobterm.backends.condor.layout import digest, start_scripts
from jobterm.backends.condor.syntax import literal
from jobterm.backends.scheduler.starter import assignments, first_attempt
from jobterm.backends.script.paths import persistent_word
from jobterm.core.job import Job
from jobterm.core.resolve import filled, work_dir


def asked_for(job: Job) -> bool | None:
    """None where the job leaves it to the pool."""
    choice = passed_through(job).get("should_transfer_files", "") if job.spec.condor else ""
    return choice.upper() not in ("NO", "FALSE") if choice else None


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


def _extra_inputs(job: Job) -> list[str]:
    listed = passed_through(job).get("transfer_input_files", "").split(",")
    return [each.strip().rstrip("/") for each in listed if each.strip()]


def linked_folders(job: Job, cargo: Cargo) -> set[str]:
    parents = {os.path.dirname(f"{persistent_top(job)}/{path}") for path in cargo.sent}
    return {top(job), persistent_top(job), os.path.dirname(job.run_dir), job.place.root, *parents}


def transfer_commands(job: Job, part: str, cargo: Cargo) -> Commands:
    def through_link(path: str) -> str:
        return f"{link(os.path.dirname(path))}/{literal(os.path.basename(path))}"

    code, run = archive(job), through_link(job.run_dir)
    inputs = [
        *(*start_scripts().files, f"jobs/{job.attempt.token}.sh", run),
        *(f"parts/{part}.env", f"parts/{part}.cargo"),
        *(f"{code}.{kind}" for kind in ("tgz", "commit", "diff")),
        *(through_link(f"{persistent_top(job)}/{path}") for path in cargo.sent),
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
        "source_link": link(persistent_top(job)),
        "top_link": link(top(job)),
    }
    lists = {
        "result_folders": result_folders(job),
        "extra_inputs": [os.path.basename(path) for path in _extra_inputs(job)],
    }
    default_log = f"{away.run_dir}/attempt-$JOBTERM_ATTEMPT/log"
    log = persistent_word(away, job.spec.log) if job.spec.log else default_log
    return f"{assignments(values)}\n{_printers(lists)}log_path() {{ printf %s {log}; }}"


def cargo_file(cargo: Cargo) -> str:
    return _printers({"sent_paths": cargo.sent, "persistent_paths": cargo.persistent})


def _printers(lists: Mapping[str, Sequence[str]]) -> str:
    """For each list, a shell function that prints it."""
    printing = ["printf", r"%s\n"]
    return "".join(
        f"{name}() {{ {join([*printing, *lines]) if lines else ':'}; }}\n"
        for name, lines in lists.items()
    )
