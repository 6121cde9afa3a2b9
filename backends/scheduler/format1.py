"""Following the jobs that jobterm 1.0 left in a scheduler. Ask here for any queued job's paths.

They run that release's starters. Slurm's reads and writes what today's does. HTCondor's keeps
its files at the top of the batch's folder, has other names for two settings, and notes no verdict.
"""

from jobterm.backends.scheduler import layout
from jobterm.core.job import Job


def has_old_starter(job: Job, part: str = "") -> bool:
    """Tell HTCondor's old jobs by their parts, whose names began with `p`."""
    return (part or job.attempt.handle.get("part", "")).startswith("p")


def script_path(job: Job) -> str:
    return _on_top(job, "sh") if has_old_starter(job) else layout.script_path(job)


def cancel_path(job: Job, part: str = "") -> str:
    return _on_top(job, "stop") if has_old_starter(job, part) else layout.cancel_path(job)


def env_path(job: Job, part: str) -> str:
    old = has_old_starter(job, part)
    return f"{layout.batch_folder(job)}/{part}.env" if old else layout.env_path(job, part)


def settings(job: Job, part: str) -> dict[str, object]:
    """List what else an edited run script must assign for the starter that will read it."""
    old = {"run": job.run_dir, "auto_resume": job.spec.auto_resume}
    return old if has_old_starter(job, part) else {}


def _on_top(job: Job, suffix: str) -> str:
    return f"{layout.batch_folder(job)}/{job.attempt.token}.{suffix}"
