"""One job's keys, written so that they mean the same from any folder and hold no secret."""

import os
from typing import Any

from jobterm.actions.view.details import masked_value
from jobterm.core.config import Config
from jobterm.core.files.changes import written_keys
from jobterm.core.files.kinds import CONDITIONS
from jobterm.core.files.values import texts
from jobterm.core.job import DIRECT, Job
from jobterm.core.resolve import filled, work_dir
from jobterm.core.secrets import MASK, is_secret


def portable_keys(job: Job, config: Config) -> dict[str, Any]:
    keys = written_keys(job) | dict(job.templates)
    if not job.spec.remote_dir:
        keys["cwd"] = _anchored(job, job.place.base, job.spec.cwd)
    if not job.spec.hosts and (job.remote or "remote" in config.defaults):
        keys.setdefault("remote", job.remote or "local")
    usual = config.defaults.get("backend", config.local.backend)
    if job.remote or {job.backend, usual} != {DIRECT}:
        keys.setdefault("backend", job.backend)
    return keys


def batch_conditions(job: Job) -> list[dict[str, Any]]:
    """Their paths started from the queue file's folder."""
    folder = work_dir(job._replace(spec=job.spec._replace(cwd="")), persistent=True)
    return [
        each | {key: _anchored(job, folder, each[key]) for key in ("log", "file") if key in each}
        for each in CONDITIONS.write(job.batch_wait_for)
    ]


def _anchored(job: Job, folder: str, path: str) -> str:
    absolute = filled(job, path).startswith(("/", "~"))
    return path if absolute else os.path.normpath(os.path.join(folder, path))


def without_secrets(keys: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    keys = dict(keys)
    for table in ("env", "resume_env"):
        variables = keys.get(table, {})
        for name in [name for name, value in variables.items() if is_secret(name, value)]:
            keys[table] = {each: value for each, value in keys[table].items() if each != name}
            passed = keys.get("pass_env", [])
            keys["pass_env"] = [*([passed] if isinstance(passed, str) else passed), name]
            notes.append(f"{name} looks secret, so it became pass_env: export it before launching")
    if keys.get("notify", "").startswith(("http://", "https://")):
        del keys["notify"]
        notes.append("a webhook's URL is a secret, so it is left out: launch with --notify URL")
    return {key: masked(key, value, notes) for key, value in keys.items() if value != {}}


def masked(key: str, value: Any, notes: list[str]) -> Any:
    safe = masked_value(value)
    if key == "sweep" and isinstance(value, dict):
        for name, axis in value.items():
            if any(is_secret(name, each) for each in texts(axis)):
                safe[name] = MASK
    if safe != value:
        notes.append(f"a secret in {key} became {MASK}: put it back before launching")
    return safe
