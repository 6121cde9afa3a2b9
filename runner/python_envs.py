"""Giving jobs with `python_env` their environment, before they are queued."""

import os
from collections.abc import Hashable, Sequence

from jobterm.backends.project.python_env import PythonEnvs
from jobterm.core.job import Job, machine_title
from jobterm.core.resolve import expand_home, filled, project_dir, work_dir
from jobterm.core.spec import ANY_LOCK_FILE
from jobterm.runner import ledger
from jobterm.runner.context import Context

_LOCK_FILES = ("uv.lock", "environment.yml", "environment.yaml", "requirements.txt")
_FOR_INSTALLERS = ("PIP_", "UV_", "CONDA_", "MAMBA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def with_python_envs(context: Context, jobs: Sequence[Job]) -> list[Job]:
    """Find or build each job's environment, from its frozen code if it has any."""
    known: dict[Hashable, str] = {}
    found = []
    for job in jobs:
        if _needs_one(job):
            if (kind := (job.remote, job.place.root, files := _lock_files(job))) not in known:
                known[kind] = _environment(context, job, files)
            job = job._replace(place=job.place._replace(python_env=known[kind]))
        found.append(job)
    return found


def _needs_one(job: Job) -> bool:
    """Tell whether it may run where it is. A pool's home need not be a member."""
    takers = (
        [each.site for each in job.pool.members if not each.refusal] if job.pool else [job.site]
    )
    return bool(job.spec.python_env) and job.state != "skipped" and job.site in takers


def _lock_files(job: Job) -> tuple[str, ...]:
    if job.spec.python_env != ANY_LOCK_FILE:
        return (os.path.join(work_dir(job), expand_home(job.spec.python_env, job.place.home)),)
    folders = dict.fromkeys([work_dir(job), project_dir(job)])
    return tuple(f"{folder}/{name}" for folder in folders for name in _LOCK_FILES)


def _environment(context: Context, job: Job, lock_files: Sequence[str]) -> str:
    folder, remote = f"{job.place.root}/envs", job.remote
    owner = f"{context.machine_id} {context.store.home}"
    envs = PythonEnvs(context.transport(remote), folder, owner)
    with context.store.named_lock(f"python_env {remote}"):
        found = envs.look_up(lock_files)
        env = found.env or f"{folder}/{found.key[:8]}-{os.urandom(4).hex()}"
        ledger.enter(context, [ledger.Spot(remote, env)])
        if not found.env:
            name = os.path.basename(found.lock_file)
            context.warn(f"building the Python environment of {name} on {machine_title(remote)}")
            own = (each for each in job.spec.env if each.upper().startswith(_FOR_INSTALLERS))
            envs.build(found, env, {each: filled(job, job.spec.env[each]) for each in own})
    return env
