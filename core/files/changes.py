"""A stored job as job keys again, and the job that other keys or parameters make of it."""

from collections.abc import Mapping
from typing import Any

from jobterm.core.arguments import arguments_of, with_setting
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.keys import Keys, keys_with_role, merged, parse_key, placeholders_in
from jobterm.core.files.specs import (
    filled_value,
    keys_of,
    needs_of,
    parse_keys,
    spec_of,
    templated,
    uses_overrides,
    with_overrides,
)
from jobterm.core.files.sweep import check_names
from jobterm.core.job import Job, missing_features
from jobterm.core.placeholders import variable
from jobterm.core.pools import as_at
from jobterm.core.resolve import written_command
from jobterm.core.secrets import is_secret

_INSTEAD_OF_EDITING = {
    "remote": "`jobterm send` moves a waiting job",
    "backend": "`jobterm send` moves a waiting job",
    "sweep": "launch it again with --sweep",
}


def written_keys(job: Job) -> dict[str, Any]:
    """Its name and spec, as a user would write them."""
    return {"name": job.name, **keys_of(job.spec)}


def keys_to_edit(job: Job) -> dict[str, Any]:
    """List its written keys, and the ids that it waits for as `after`."""
    return written_keys(job) | ({"after": list(job.after_ids)} if job.after_ids else {})


def with_flags(job: Job, flags: Keys) -> Job:
    return with_keys(job, merged(written_keys(job), flags) if flags else written_keys(job))


def with_keys(job: Job, keys: Keys) -> Job:
    """Give a job these keys in place of all that it has. `after` holds only ids."""
    if missing := missing_features(job.needs):
        raise BadInput(f"job {job.id} cannot be changed: {missing}")
    before = written_keys(job) | {"remote": job.remote, "backend": job.backend}
    keys = {"remote": job.remote, "backend": job.backend, **merged(keys)}
    changed = changed_keys(before, keys)
    written: dict[str, Any] = {}
    if "command" in changed:
        keys, written = with_overrides(keys, job.params)
    for key in changed & keys_with_role("launch"):
        if key not in keys or key not in before or parse_key(key, keys[key]) != before[key]:
            instead = _INSTEAD_OF_EDITING.get(key, "launch it again")
            raise BadInput(f"{key} cannot be changed once a job is queued: {instead}")
    new = parse_keys({key: keys[key] for key in changed & keys.keys()}, job.params)
    kept = {key: value for key, value in job.spec.given().items() if key not in changed}
    # A job that others launched may have no command that jobterm knows.
    unknown = {} if job.id or kept.keys() & {"command", "script"} else {"command": "?"}
    spec = spec_of(unknown | kept | new)
    spec = spec._replace(command=()) if unknown and "command" not in new else spec
    templates = {key: value for key, value in job.templates.items() if key not in changed}
    templates |= templated({key: keys[key] for key in new}, set(job.params)) | written
    if "after" in new:
        job = job._replace(after_ids=tuple(map(int, new["after"])), after_steps=())
    job = job._replace(needs=needs_of(spec, job.needs))
    return job._replace(name=new.get("name") or job.name, spec=spec, templates=templates)


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


def differing_keys(before: Job, after: Job) -> list[str]:
    keys = changed_keys(written_keys(before), written_keys(after))
    keys |= {"command"} if before.params != after.params else set()
    waits = (before.after_ids, before.after_steps) != (after.after_ids, after.after_steps)
    return sorted(keys | ({"after"} if waits else set()))


def as_changed(stored: Job, wanted: Job) -> Job:
    """The stored job, with only what an edit may change taken from `wanted`."""
    if stored.pool and wanted.pool:  # it may have gone to another member since
        wanted = as_at(wanted, stored.site)
        stored = stored._replace(pool=wanted.pool)
    return stored._replace(
        name=wanted.name,
        spec=wanted.spec,
        needs=wanted.needs,
        templates=wanted.templates,
        params=wanted.params,
        axes=wanted.axes,
        after_ids=wanted.after_ids,
        after_steps=wanted.after_steps,
    )


def with_params(job: Job, params: Mapping[str, str]) -> Job:
    """Set parameters. A name that is none changes `NAME=VALUE` or `--NAME VALUE` in the command."""
    keys = written_keys(job) | dict(job.templates)
    values = dict(job.params)
    for name, value in params.items():
        command = keys.get("command", "")
        command = tuple(command) if isinstance(command, list) else command
        if name in values or name in placeholders_in(keys) or variable(name) in repr(keys):
            values[name] = value
        elif (changed := with_setting(command, name, value)) is not None:
            keys["command"] = changed if isinstance(changed, str) else list(changed)
        elif uses_overrides(keys, values):
            values[name] = value
        else:
            known = [*values, *arguments_of(written_command(job)).settings]
            have = f" It has: {', '.join(dict.fromkeys(known))}." if known else ""
            raise BadInput(
                f"--set: job {job.ref} has no parameter '{name}', nor a value for it in its "
                f"command.{did_you_mean(name, known) or have}"
            )
    check_names(values)
    named = placeholders_in(keys["name"])
    shown = (n for n, v in values.items() if v != job.params.get(n) and not is_secret(n, v))
    axes = tuple(dict.fromkeys([*job.axes, *(name for name in shown if name not in named)]))
    # A key that comes out as it was is no change, which matters for those that cannot be changed.
    for key in job.templates.keys() - {"command"}:
        if filled_value(keys[key], values) == filled_value(keys[key], job.params):
            keys[key] = written_keys(job).get(key)
    given = {key: value for key, value in keys.items() if value is not None}
    return with_keys(job._replace(params=values, axes=axes), given)
