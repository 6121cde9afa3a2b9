"""The files and shell lines of one condor_submit call."""

import os
from collections.abc import Mapping, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends import shell
from jobterm.backends.condor import commands, jobfiles, submitfile, transfer
from jobterm.backends.condor.cargo import Cargo, cargo_for, persistent_top, top
from jobterm.backends.condor.commands import Commands
from jobterm.backends.condor.description import description, job_commands
from jobterm.backends.condor.gate import is_gated
from jobterm.backends.condor.layout import new_name, start_scripts
from jobterm.backends.condor.ledger import UNWANTED
from jobterm.backends.condor.overrides import logs, overrides
from jobterm.backends.condor.pool import Pool
from jobterm.backends.scheduler.scripts import remote_path
from jobterm.core.job import Job
from jobterm.core.resolve import filled, work_dir

# These go through variables, since other users can read a command line.
_PRIVATE = {"arguments": "JOBTERM__ARGUMENTS", "environment": "JOBTERM__ENVIRONMENT"}


class Call(NamedTuple):
    files: dict[str, str]  # by name in the batch's folder
    lines: list[str]  # to run there; the last fails if nothing more may be sent
    shown: str  # for a dry run


def command_call(
    jobs: Sequence[Job], batch: Sequence[Job], launching: Mapping[str, str], pool: Pool
) -> Call:
    lead, name = jobs[0], new_name()
    asked = transfer.asked_for(lead)
    away = not pool.shares_files if asked is None else asked
    cargo = cargo_for(jobs, batch) if away else None
    tokens = [job.attempt.token for job in jobs]
    marks = _marks(lead, name, closed=any(map(is_gated, jobs)))
    each = [job_commands(job, name, cargo, pool.lock_weight) | marks for job in jobs]
    facts = {"fixed": commands.fixed_part(commands.passed_through(lead))}
    files = {
        f"{name}.part": _manifest(tokens, facts | ({"transfer": "yes"} if away else {})),
        f"{name}.sub": description(tokens, each),
        f"{name}.env": jobfiles.environment_file(lead, launching, pool.path, away=away),
        **start_scripts().files,
        **{f"{job.attempt.token}.sh": jobfiles.job_script(job, name, away=away) for job in jobs},
    }
    lines = ["mkdir -p out"]
    if cargo:
        files[f"{name}.cargo"] = transfer.cargo_file(cargo)
        lines = _preparations(jobs, name, cargo)
    lines.append(f"[ -f {name}.refused ] || offer {name} . -disable {name}.sub")
    shown = description(tokens[:3], each[:3]) + "\n# The first job's run script:\n"
    return Call(files, lines, shown + files[f"{tokens[0]}.sh"])


def script_call(
    jobs: Sequence[Job], text: str, count: int, launching: Mapping[str, str], pool: Pool
) -> Call:
    """The file queues all its processes. Those that are not wanted are removed before they run."""
    lead, name = jobs[0], new_name()
    wanted = {int(job.task or 0): job.attempt.token for job in jobs}
    tokens = [wanted.get(process, UNWANTED) for process in range(count)]
    partial, factory = len(wanted) < count, submitfile.is_factory(lead, text)
    closed = partial or factory or is_gated(lead)
    appended = overrides(lead, text, launching, pool.lock_weight) | logs(jobs)
    hidden = {each: variable for each, variable in _PRIVATE.items() if each in appended}
    private = {variable: appended[each] for each, variable in hidden.items()}
    public = appended | {each: f"$ENV({variable})" for each, variable in hidden.items()}
    words = _appending(public | _marks(lead, name, closed=closed))
    words += ["-disable", *submitfile.NO_FACTORY] if partial else []
    variables = ({} if lead.remote else jobfiles.forwarded(lead, launching)) | private
    facts = {"fixed": commands.fixed_part(commands.passed_through(lead))}
    if success := submitfile.success_code(lead, text):
        facts["success"] = success
    files = {
        f"{name}.part": _manifest(tokens, facts | ({"gated": "yes"} if closed else {})),
        f"{name}.env": shell.exports(variables),
    }
    offer = join(["offer", name, work_dir(lead), *words, "-file", remote_path(lead)])
    lines = [
        _making([job.run_dir for job in jobs], private=True),
        _making(_output_folders(lead, text, appended)),
        f"(environment=$PWD/{name}.env; {offer})",
    ]
    flags = " \\\n  ".join(join(["-append", f"{n} = {value}"]) for n, value in appended.items())
    return Call(
        files, lines, f"condor_submit {quote(filled(lead, lead.spec.script))} \\\n  {flags}\n"
    )


def _marks(job: Job, name: str, *, closed: bool) -> Commands:
    held = {"hold": "true"} if job.state == "held" else {}
    return commands.marks(job, name, closed=closed) | held


def _manifest(tokens: Sequence[str], facts: Mapping[str, str]) -> str:
    return "\n".join([" ".join(f"{name}={value}" for name, value in facts.items()), *tokens, ""])


def _preparations(jobs: Sequence[Job], name: str, cargo: Cargo) -> list[str]:
    lead = jobs[0]
    packed, persistent = top(lead), persistent_top(lead)
    folders = sorted({each for job in jobs for each in transfer.linked_folders(job, cargo)})
    packing = [
        transfer.archive(lead),
        packed,
        "frozen" if packed != persistent else "",
        lead.place.root,
    ]
    too_large = (
        f"ERROR: {packed} cannot be packed in 2 GB: make git ignore what the job does not need"
    )
    return [
        _making([job.run_dir for job in jobs], private=True),
        _making([f"{persistent}/{path}" for path in cargo.folders]),
        *(f"ln -sfn {quote(folder)} {transfer.link(folder)}" for folder in folders),
        f"pack_project {join(packing)} || echo {quote(too_large)} >{name}.refused",
    ]


def _making(folders: Sequence[str], *, private: bool = False) -> str:
    making = f"printf '%s\\0' . {join(folders)} | xargs -0 mkdir -p"
    return f"(umask 077; {making})" if private else making


def _appending(appended: Commands) -> list[str]:
    return [word for name, value in appended.items() for word in ("-append", f"{name}={value}")]


def _output_folders(job: Job, text: str, appended: Commands) -> list[str]:
    """HTCondor does not make them, and a frozen copy lacks an empty or ignored one."""
    start = os.path.join(work_dir(job), *submitfile.stated(text, "initialdir")[-1:])
    paths = submitfile.stated(text, "output|error|log")
    paths += [path for name, path in appended.items() if name.startswith(("jobterm_log", "output"))]
    folders = {os.path.dirname(os.path.join(start, path)) for path in paths if path}
    return sorted(folder for folder in folders if "$" not in folder)
