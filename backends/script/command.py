"""The part of the run script that becomes the job's command."""

from collections.abc import Mapping
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.environment import TOKEN_VARIABLE
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.ranks import AWAIT_GO, AWAIT_MASTER
from jobterm.backends.script.redirect import Redirect
from jobterm.backends.script.resuming import newest_checkpoint, on_resume
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job
from jobterm.core.placeholders import variable
from jobterm.core.resolve import known_values, project_dir, work_dir

_EXEC = 'exec "$@"'
_EXPORTS = """\
export JOBTERM_ATTEMPT JOBTERM_CHECKPOINT= PYTHONUNBUFFERED="${PYTHONUNBUFFERED-1}"
export JOBTERM_NODE_RANK JOBTERM_HOST_ADDR JOBTERM_MASTER_ADDR JOBTERM_MASTER_PORT
"""


def command_lines(job: Job, options: ScriptOptions) -> str:
    """Write the shell that prepares and `exec`s the command. It runs in a subshell, to the log."""
    values = known_values(job)
    extra: dict[str, str] = {}
    redirect = Redirect(job, values)
    start = _start(job, values, extra, redirect, options)
    return (
        (f". {quote(options.env_file)} || exit 1\n" if options.env_file else "")
        + options.limits
        + shell.exports({variable(name): value for name, value in values.items()} | extra)
        + f"export {TOKEN_VARIABLE}=$jobterm_token\n"
        + ('export JOBTERM__HERE="$jobterm_here"\n' if options.rank or job.spec.container else "")
        + (AWAIT_MASTER if options.rank else "")
        + _EXPORTS
        + _gpus(options)
        + _enter(work_dir(job))
        + newest_checkpoint(job, values)
        + _assignments(job.spec.env, values)
        + _resume_arguments(job, values)
        + _python_env(job)
        + redirect.preamble(options)
        + shell_file("become")
        + start
    )


def command_alone(job: Job) -> str:
    """Write the shell that `exec`s the command where the job's folder and variables are set."""
    values = known_values(job)
    extra: dict[str, str] = {}
    redirect, options = Redirect(job, values), ScriptOptions()
    start = _start(job, values, extra, redirect, options)
    first = f"{shell.exports(extra)}set --\n{redirect.preamble(options)}"
    return first + shell_file("become") + start


def _gpus(options: ScriptOptions) -> str:
    if options.devices is None:
        return ""
    # CUDA numbers cards fastest first, and NVML by bus.
    chosen = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": options.devices}
    lines, granted = shell.exports(chosen), options.unless_granted
    return f'if [ -z "${granted}" ]; then\n{lines}fi\n' if granted else lines


def _enter(folder: str) -> str:
    complaint = quote(f"jobterm: its folder {folder} is gone")
    return f"cd {quote(folder)} 2>/dev/null || {{ note problem=cwd; echo {complaint}; exit 1; }}\n"


def _python_env(job: Job) -> str:
    if not job.place.python_env:
        return ""
    folders = dict.fromkeys([project_dir(job), work_dir(job)])
    return f"{shell_file('python_env')}use_python_env {join([job.place.python_env, *folders])}\n"


def _python_first(job: Job) -> str:
    """Put the environment back in front of any Python that `setup` has loaded."""
    return job.place.python_env and f"PATH={quote(job.place.python_env)}/bin:$PATH\n"


def _assignments(env: Mapping[str, str], values: Mapping[str, str]) -> str:
    return "".join(f"export {name}={shell.word(value, values)}\n" for name, value in env.items())


def _resume_arguments(job: Job, values: Mapping[str, str]) -> str:
    """Write the shell that puts `resume_args` in "$@" and sets `resume_env`, on a resume only."""
    spec = job.spec
    if not (spec.resume_args or spec.resume_env):
        return "set --\n"
    lines = f"set -- {shell.words(spec.resume_args, values)}\n"
    lines += _assignments(spec.resume_env, values)
    return "set --\n" + on_resume(job, lines)


def _start(
    job: Job,
    values: Mapping[str, str],
    extra: dict[str, str],
    redirect: Redirect,
    options: ScriptOptions,
) -> str:
    """Write the shell that runs `setup` and then the command.

    `setup` runs on the machine, and a container's own inside it. Ranks meet after both.
    """
    command, barrier = job.spec.command, AWAIT_GO if options.rank else ""
    if isinstance(command, str):
        code, arguments = shell.code(redirect.code(command), values, extra), '"$@"'
    else:
        words = redirect.words(command)
        code, arguments = _EXEC, " ".join(words) + ("" if shell.RESUME_ARGS in command else ' "$@"')
    if options.start_tasks:
        own_shell = "" if code == _EXEC else f'"${{BASH:-sh}}" -c {quote(code)} jobterm '
        code = f'exec {options.start_tasks} {own_shell}"$@"'

    def prepared(setup: str, then: str) -> str:
        return _setup(shell.code(redirect.code(setup), values, extra)) + then

    # `setup` may have changed the search paths, and a container has its own.
    last = (
        (redirect.search_paths() if job.spec.setup or job.spec.container else "")
        + (_python_first(job) if job.spec.setup else "")
        + barrier
        + options.last_exports
        + code
    )
    if job.spec.container:
        from jobterm.backends.script.container import in_container

        whole = prepared(job.spec.setup, in_container(job, lambda one: prepared(one.setup, last)))
    else:
        whole = prepared(job.spec.setup, last)
    in_shell = "" if whole == _EXEC else f'"${{BASH:-sh}}" -c {quote(whole)} jobterm '
    return f"become {in_shell}{arguments}\n"


def _setup(code: str) -> str:
    """Wrap `setup` so that any error fails the job, rather than run it on the wrong software.

    In a function, a sourced file such as conda's `activate` does not see the command's arguments.
    """
    return f"jobterm_setup() {{ :\n{code}\n}}\nset -e; jobterm_setup; set +e\n" if code else ""
