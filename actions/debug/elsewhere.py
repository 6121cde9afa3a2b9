"""Debugging on a remote, in a scheduler or in a container: inside a job that holds the place."""

import os
from shlex import quote

from jobterm.actions.debug.rerun import (
    HOOK,
    PLACEHOLDER,
    Debugged,
    hook_settings,
    placeholder_for,
    with_hook,
)
from jobterm.actions.inside.shell import enter, held
from jobterm.actions.launch.submit import submit
from jobterm.backends import shell
from jobterm.backends.entering.scripts import hold_command
from jobterm.backends.project.request import Tell
from jobterm.backends.script.command import command_alone
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import ActionFailed
from jobterm.core.files.keys import keys_with_role
from jobterm.core.job import Job
from jobterm.core.spans import Span
from jobterm.core.spec import Spec
from jobterm.core.store import disk
from jobterm.runner.client import wake
from jobterm.runner.context import Context

# With the resources, these make its place what the job's was.
_SURROUNDINGS = (
    *("cwd", "setup", "env", "pass_env", "container", "python_env", "snapshot", "remote_dir"),
    *("inputs", "outputs", "time"),
)
_WITH_BASH = 'exec "$(command -v bash || echo sh)" -c "$0"'
_LARGEST_PROFILE = 64 << 20


def debug_elsewhere(context: Context, job: Job, tell: Tell, *, profile: bool) -> Debugged:
    """Run a job's command on this terminal, on its machine and in its container."""
    keys = {
        key: getattr(job.spec, key)
        for key in (*keys_with_role("resource", "options"), *_SURROUNDINGS)
    }
    spec = Spec((*hold_command(), PLACEHOLDER, "", str(job.id)), **keys)
    placeholder = placeholder_for(context, job, spec)
    context.store.add([placeholder], context.store.environment(job.batch_id))
    wake(context)
    if refused := submit(context, [placeholder]).refused:
        raise ActionFailed(refused[placeholder.ref])
    with held(context, placeholder.id, tell) as row:
        script = _script(job, placeholder, profile=profile)
        code = enter(context, row, ["sh", "-c", _WITH_BASH, script], holding=True)
    return _fetched(context, placeholder, code)


def _script(job: Job, placeholder: Job, *, profile: bool) -> str:
    """Write what runs in the placeholder's environment, where `setup` has been done."""
    ready = job._replace(spec=job.spec._replace(setup="", container=()))
    with open(f"{HOOK}/sitecustomize.py") as file:
        hook = file.read()
    return f"""jobterm_run=$JOBTERM_RUN_DIR jobterm_here=$JOBTERM_RUN_DIR/debug
export JOBTERM__DEBUG="$jobterm_here" JOBTERM__HOOK="$jobterm_here/hook"
export JOBTERM__TOKEN={placeholder.attempt.token}
mkdir -p "$JOBTERM__HOOK" && printf %s {quote(hook)} >"$JOBTERM__HOOK/sitecustomize.py" || exit
{shell.exports(hook_settings(profile=profile))}\
{command_alone(with_hook(ready, placeholder, "{run_dir}/debug/hook"))}"""


def _fetched(context: Context, placeholder: Job, code: int) -> Debugged:
    """Bring the hook's files to a run folder on this machine."""
    transport, there = context.transport(placeholder.remote), f"{placeholder.run_dir}/debug"
    [listed] = read_spans(transport, [Span(there, 0, 1, find=("*.prof", "hooked"))])
    paths = os.fsdecode(listed.data).splitlines() if listed else []
    run_dir = f"{context.store.home}/runs/{os.path.basename(placeholder.run_dir)}"
    profiles = [path for path in paths if path.endswith(".prof") and placeholder.remote]
    chunks = read_spans(transport, [Span(path, 0, _LARGEST_PROFILE) for path in profiles])
    with context.store.writing():
        for path, chunk in zip(profiles, chunks, strict=True):
            disk.write(f"{run_dir}/debug/{os.path.basename(path)}", chunk.data if chunk else b"")
    return Debugged(placeholder.id, run_dir, f"{run_dir}/debug", code, bool(paths))
