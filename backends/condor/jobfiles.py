"""The files that a job reads when it starts: its run script and its environment."""

from collections.abc import Mapping

from jobterm.backends import shell
from jobterm.backends.condor import transfer
from jobterm.backends.condor.commands import passed_through
from jobterm.backends.condor.layout import first_attempt
from jobterm.backends.environment import forwarded_environment
from jobterm.backends.scheduler.jobscript import assignments, scheduled_script
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.script.creates import record_name
from jobterm.backends.script.options import ScriptOptions
from jobterm.core.job import Job

# HTCondor sets these for each job, so the launching shell's must not replace them.
_THE_SLOTS_OWN = (
    *("BATCH_SYSTEM", "CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"),
    *("GPU_DEVICE_ORDINAL", "HOSTNAME", "TMPDIR", "TMP", "TEMP"),
)


def job_script(job: Job, part: str, *, away: bool) -> str:
    """The run script, under the settings that `sh/start.sh` reads from it."""
    spec = job.spec
    settings = {
        "run": job.run_dir,
        "home": "" if away else job.place.home,
        "first": first_attempt(job),
        "retries": spec.retries,
        "auto_resume": spec.auto_resume,
        "transfer": "yes" if away else "",
    }
    assigned, env_file = assignments(settings), f"{batch_folder(job)}/{part}.env"
    uses_gpus = bool(spec.gpu_count) or "request_gpus" in passed_through(job)
    record = _carried_record(job) if away else ""
    if away:
        assigned += "\n" + transfer.settings(job, part)
        job, env_file = transfer.in_scratch(job), f"{transfer.stand_in(job)}/env"
    options = ScriptOptions(
        env_file=env_file,
        devices=None if uses_gpus else "",
        term_reaches="everyone",
        watchdog=True,
        carried_record=record,
    )
    return scheduled_script(job, assigned, options)


def _carried_record(job: Job) -> str:
    """Where the run script puts its record of `creates`, for it to arrive in jobterm's folder."""
    home = f"jobterm-back/{transfer.link(job.place.root)}"
    return f"{transfer.stand_in(job)}/../{home}/{record_name(job)}"


def forwarded(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in forwarded_environment(job, launching).items()
        if name not in _THE_SLOTS_OWN and not name.startswith("_CONDOR_")
    }


def environment_file(job: Job, launching: Mapping[str, str], path: str, *, away: bool) -> str:
    """`path` is the login PATH of a shell other than bash, whose profile the job does not read."""
    variables = forwarded(job, launching)
    if away:
        variables.pop("HOME", None)
    elif job.remote and path:
        variables.setdefault("PATH", path)
    return shell.exports(variables) + ":\n"
