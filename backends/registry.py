"""Finding a backend by name. Each is imported only when it is used."""

import re

from jobterm.backends.base import Backend, BackendContext
from jobterm.core.job import Job, Site, machine_title

_TITLES = {"direct": "jobterm's queue", "slurm": "Slurm", "condor": "HTCondor"}
_DIALECTS = {
    "slurm": "jobterm.backends.slurm.dialect:Slurm",
    "condor": "jobterm.backends.condor.dialect:Condor",
}
# In order of preference, with the command that shows a machine has it.
SCHEDULER_COMMANDS = {"slurm": "sbatch", "condor": "condor_submit"}


def open_backend(context: BackendContext) -> Backend:
    if context.site.scheduled:
        from pkgutil import resolve_name

        from jobterm.backends.scheduler.engine import SchedulerBackend

        return SchedulerBackend(resolve_name(_DIALECTS[context.site.backend])(context))
    if context.site.remote:
        from jobterm.backends.hosts.backend import HostBackend

        return HostBackend(context)
    from jobterm.backends.direct.backend import DirectBackend

    return DirectBackend(context)


def batch_folder(job: Job) -> str:
    """Where its scheduler's backend keeps the batch's files; nothing for a direct job."""
    if not job.site.scheduled:
        return ""
    from jobterm.backends.scheduler import layout

    return layout.batch_folder(job)


def backend_title(backend: str) -> str:
    return _TITLES[backend]


def site_title(site: Site) -> str:
    if not site.scheduled:
        return machine_title(site.remote)
    return f"{backend_title(site.backend)} on {machine_title(site.remote)}"


def backend_for_script(text: str) -> str:
    """The scheduler that a script is written for, or nothing if it is for neither."""
    if re.search(r"(?m)^#SBATCH\b", text) or text.startswith("#!"):
        return "slurm"
    return "condor" if re.search(r"(?im)^[ \t]*queue\b(?![ \t]*=)", text) else ""
