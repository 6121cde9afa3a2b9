"""A job with other values for its parameters."""

from collections.abc import Mapping

from jobterm.core.arguments import arguments_of, with_setting
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.changes import with_keys, written_keys
from jobterm.core.files.keys import placeholders_in
from jobterm.core.files.specs import filled_value, uses_overrides
from jobterm.core.files.sweep import check_names
from jobterm.core.job import Job
from jobterm.core.placeholders import variable
from jobterm.core.resolve import written_command
from jobterm.core.secrets import is_secret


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
