"""This machine: the config, the runner, the GPU driver, the clipboard, and logging out."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from shlex import quote

from jobterm.actions.doctor.finding import Finding, ok, problem, warning
from jobterm.backends.transport.base import Transport
from jobterm.core import clock
from jobterm.core.config import Config, config_path, load_config
from jobterm.core.errors import BadInput
from jobterm.core.machine import Machine
from jobterm.core.policy.gpus import program_of, strangers
from jobterm.core.schedulers import all_schedulers
from jobterm.core.secrets import is_secret
from jobterm.core.store import disk
from jobterm.runner import client, gpus
from jobterm.runner.context import Context
from jobterm.runner.problems import recent_problems
from jobterm.themes.load import load_theme

KeyCheck = Callable[[Mapping[str, str]], None]  # raises BadInput for a bad `[keys]` table
_TIME_TO_START = 10.0
_RECENT = 86400
_QUESTIONS = """echo "user=$(id -un)"
echo "cgroup=$(tr '\\n' ' ' </proc/self/cgroup)"
echo "kernel=$(uname -r)"
loginctl show-session -p KillUserProcesses -p KillOnlyUsers -p KillExcludeUsers
loginctl show-user "$(id -un)" -p Linger"""
_LINGER = "run `loginctl enable-linger`"
_ASK = "ask the admin to add you to KillExcludeUsers in logind.conf"


def check_config(context: Context, check_keys: KeyCheck) -> Iterator[Finding]:
    path = config_path()
    if not os.path.exists(path):
        yield ok(f"there is no {path}, and none is needed")
        return
    fix = f"mend that in {path}"
    try:
        context.config = context.last_good_config() or Config()  # for the other checks
        config = context.config = load_config()
    except BadInput as error:
        yield problem(str(error), fix)
        return
    themes = f"{os.path.dirname(path)}/themes"
    errors = (
        _error_of(lambda: load_theme(config.theme or "dark", themes)),
        _error_of(lambda: check_keys(config.keys)),
    )
    yield from [problem(error, fix) for error in errors if error] or [ok(path)]
    if _holds_a_secret(config) and os.stat(path).st_mode & 0o044:
        yield warning("it holds a secret that others may read", f"run `chmod 600 {quote(path)}`")


def _error_of(check: Callable[[], object]) -> str:
    try:
        check()
    except BadInput as error:
        return str(error)
    return ""


def _holds_a_secret(config: Config) -> bool:
    tables = [config.defaults, *(remote.defaults for remote in config.remotes.values())]
    return any(
        "://" in str(keys.get("notify"))
        or any(is_secret(name, str(value)) for name, value in keys.get("env", {}).items())
        for keys in tables
    )


def check_runner(context: Context) -> Iterator[Finding]:
    log = client.log_path(context)
    yield _runner_now(context, log)
    with suppress(OSError):
        lines = disk.read(log).decode(errors="replace").splitlines()
        crashed = any(line.startswith("Traceback") for line in lines[-100:])
        if crashed and clock.now() - os.path.getmtime(log) < _RECENT:
            yield warning(f"it has crashed lately: {lines[-1]}", f"report that, with {log}")
    for text in recent_problems(context):
        yield warning(text, f"this is shown for 12 hours, or until it is mended; see {log}")
    if context.draining:
        yield warning("the queue is held, so nothing starts", "run `jobterm release --all`")


def _runner_now(context: Context, log: str) -> Finding:
    import psutil

    deadline = clock.monotonic() + _TIME_TO_START
    while clock.monotonic() < deadline:
        with suppress(psutil.Error):
            if pid := client.runner_pid(context):
                if psutil.Process(pid).status() == psutil.STATUS_STOPPED:
                    return problem(f"it is frozen, as pid {pid}", f"run `kill -CONT {pid}`")
                return ok(f"running, as pid {pid}")
        if not client.is_wanted(context):
            return ok("not running, and not needed: it starts with the next job")
        time.sleep(0.1)
    return problem("jobs need it, and it does not start", f"mend the state folder, or see {log}")


def check_driver(context: Context) -> Iterator[Finding]:
    machine = gpus.look_here(context)
    if not machine.has_driver and shutil.which("nvidia-smi"):
        fix = "add its folder to LD_LIBRARY_PATH; on WSL that is /usr/lib/wsl/lib"
        yield problem("nvidia-smi is here, but libnvidia-ml.so.1 cannot be loaded", fix)
    elif not machine.has_driver:
        yield ok("no NVIDIA driver, so jobs on this machine get CPUs only")
    elif machine.gpu_problem:
        yield problem(machine.gpu_problem, "GPU jobs wait until `nvidia-smi` works: try a reboot")
    else:
        yield ok(", ".join(f"{gpu.number} {gpu.name}" for gpu in machine.gpus) or "it has no GPU")
        absent = set(machine.allowed_gpus or ()) - {gpu.number for gpu in machine.gpus}
        for number in sorted(absent):
            yield warning(f"[local] gpu_ids names GPU {number}, which is not here", "take it out")
    for gpu in machine.gpus:
        if gpu.error:
            yield problem(
                f"GPU {gpu.number} gets no jobs: {gpu.error}", "a reboot may bring it back"
            )
    yield from held_by_little(machine, "[local]")
    if machine.gpus and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        text = f"jobs from this shell may use only CUDA_VISIBLE_DEVICES={visible}"
        yield warning(text, "unset it to let them have any GPU")


def held_by_little(machine: Machine, table: str) -> Iterator[Finding]:
    """Warn of GPUs that only small processes keep busy, as a daemon would for ever."""
    for gpu in machine.gpus:
        names = list(dict.fromkeys(map(program_of, strangers(gpu, machine))))
        if names and not gpu.exclusive and (gpu.memory_used or 0) < machine.gpu_free_below:
            yield warning(
                f"GPU {gpu.number} gets no job while it has {', '.join(names)}, which uses little",
                f"if that always runs, set gpu_ignore = {json.dumps(names)} in {table}",
            )


def check_clipboard(context: Context) -> Iterator[Finding]:
    """Tell how copying would work. Nothing is copied, which would overwrite what is there."""
    import pyperclip

    over_ssh = "SSH_CONNECTION" in os.environ or "SSH_TTY" in os.environ
    if not over_ssh and pyperclip.determine_clipboard()[0]:
        yield ok("the desktop's")
    elif "TMUX" in os.environ:
        yield ok("tmux's buffer, which it offers to the terminal")
    else:
        fix = "allow clipboard access in the terminal's settings"
        yield warning(
            "copying works only if the terminal accepts OSC 52",
            fix if over_ssh else f"{fix}, or install wl-clipboard or xclip",
        )


def check_logout(context: Context) -> Iterator[Finding]:
    for name, scheduler in all_schedulers().items():
        if job := os.environ.get(scheduler.job_variable):
            text = f"this shell is inside the {scheduler.title} job {job}"
            fix = f"for longer work, use --backend {name}"
            yield warning(f"{text}, whose end also ends direct jobs", fix)
    yield logout_finding(context.transport(""))


def logout_finding(transport: Transport) -> Finding:
    """Tell whether logging out of a machine ends the jobs that run there."""
    lines = os.fsdecode(transport.run(_QUESTIONS, timeout=20).out).splitlines()
    facts = dict(line.partition("=")[::2] for line in lines)
    if "/user@" in facts.get("cgroup", ""):  # as is a desktop's terminal
        if facts.get("Linger") == "no":
            return problem("jobs started from here are killed at your last logout", _LINGER)
    elif _kills_sessions(facts):
        own = f"{_LINGER} and use jobterm in the shell of `systemd-run --user --scope bash`, or "
        return problem("logging out kills jobs", _ASK if transport.remote else own + _ASK)
    if "microsoft" in facts.get("kernel", "").lower():
        return warning(
            "WSL stops soon after its last window closes", "keep one open while jobs run"
        )
    return ok("jobs go on after you log out")


def _kills_sessions(facts: Mapping[str, str]) -> bool:
    """Apply the rules of logind.conf, which spare root unless others are listed."""
    user = facts.get("user")
    if user in (facts.get("KillExcludeUsers") or "root").split():
        return False
    only = facts.get("KillOnlyUsers", "").split()
    return user in only if only else facts.get("KillUserProcesses") == "yes"
