"""What HTCondor adds to the files that start a job. See `scheduler/starter.py`."""

from collections.abc import Mapping

from jobterm.backends import shell
from jobterm.backends.condor import transfer
from jobterm.backends.condor.commands import passed_through
from jobterm.backends.scheduler import starter
from jobterm.backends.script.creates import record_name
from jobterm.core.job import Job

_OWN_VARIABLES = (
    *("_CONDOR_", "BATCH_SYSTEM", "NVIDIA_VISIBLE_DEVICES", "TMP", "TEMP"),
    *("KRB5CCNAME", "X509_USER_PROXY", "BEARER_TOKEN_FILE"),  # the slot has its own credentials
)


def job_script(job: Job, part: str, *, away: bool) -> str:
    """Write a job's run script. It is `away` on a machine that shares no files with this one."""
    has_gpus = job.spec.gpu_count or "request_gpus" in passed_through(job)
    options = starter.PLAIN._replace(devices=None if has_gpus else "")
    if not away:
        return starter.job_script(job, part, options, {"home": job.place.home, "transfer": ""})
    scratch, home = transfer.stand_in(job), f"jobterm-back/{transfer.link(job.place.root)}"
    record = f"{scratch}/../{home}/{record_name(job)}"  # of `creates`, bound for jobterm's folder
    options = options._replace(env_file=f"{scratch}/env", carried_record=record)
    settings = {"home": "", "transfer": "yes", "cancelled": ""}
    functions = transfer.settings(job, part) + "\n"
    return starter.job_script(transfer.in_scratch(job), part, options, settings, functions)


def forwarded(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    return starter.forwarded(job, launching, *_OWN_VARIABLES)


def environment_file(job: Job, launching: Mapping[str, str], path: str, *, away: bool) -> str:
    """Write the shell that exports a job's variables.

    `path` is the login PATH of a shell other than bash, whose profile the job does not read.
    """
    variables = forwarded(job, launching)
    in_image = passed_through(job).keys() & {
        "container_image",
        "docker_image",
        "My.SingularityImage",
    }
    if away:
        variables.pop("HOME", None)
    if (away or in_image) and "PATH" not in job.spec.pass_env:
        variables.pop("PATH", None)  # its folders are not there
    elif job.remote and path:
        variables.setdefault("PATH", path)
    return shell.exports(variables) + ":\n"
