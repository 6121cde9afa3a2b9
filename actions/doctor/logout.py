"""Whether logging out of a machine ends the jobs that run there."""

import os
from collections.abc import Iterator, Mapping

from jobterm.actions.doctor.finding import Finding, ok, problem, warning
from jobterm.backends.transport.base import Transport
from jobterm.runner.context import Context

_QUESTIONS = """echo "user=$(id -un)"
echo "cgroup=$(tr '\\n' ' ' </proc/self/cgroup)"
echo "kernel=$(uname -r)"
loginctl show-session -p KillUserProcesses -p KillOnlyUsers -p KillExcludeUsers
loginctl show-user "$(id -un)" -p Linger"""
_LINGER = "run `loginctl enable-linger`"
_ASK = "ask the admin to add you to KillExcludeUsers in logind.conf"


def check_logout(context: Context) -> Iterator[Finding]:
    if job := os.environ.get("SLURM_JOB_ID"):
        text = f"this shell is inside the Slurm job {job}, whose end also ends direct jobs"
        yield warning(text, "for longer work, use --backend slurm")
    yield logout_finding(context.transport(""))


def logout_finding(transport: Transport) -> Finding:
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
    """By the rules of logind.conf, which spare root unless others are listed."""
    user = facts.get("user")
    if user in (facts.get("KillExcludeUsers") or "root").split():
        return False
    only = facts.get("KillOnlyUsers", "").split()
    return user in only if only else facts.get("KillUserProcesses") == "yes"
