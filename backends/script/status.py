"""Reading an attempt's `status`: `key=value` lines that the script and its stoppers append."""

from collections.abc import Iterable, Mapping

from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import filled, log_path, work_dir
from jobterm.core.text import one_line

ALREADY_CLAIMED = 97  # how a script exits whose attempt another copy of it has
SWEPT = "its command succeeded; what that left running was stopped at the time limit"
Status = Mapping[str, str]


def parse_status(text: str) -> dict[str, str]:
    """Parse a status file's KEY=VALUE lines, keeping each key's first value.

    A line cut short is left out, as is a stop that came after the exit and so changed nothing.
    """
    status: dict[str, str] = {}
    for line in text.split("\n")[:-1]:
        key, _, value = line.partition("=")
        if not ("exit" in status and key in ("stop", "signal")):
            status.setdefault(key, value)
    return status


def number(status: Status, key: str) -> int | None:
    value = status.get(key, "")
    return int(value) if value.isascii() and value.isdigit() else None


def sighting(status: Status) -> Observation:
    """What the status tells of an attempt that has started."""
    return Observation(
        "running",
        started=number(status, "started"),
        host=status.get("host", ""),
        container=status.get("container", ""),
    )


def outcome(job: Job, status: Status) -> Observation | None:
    """How the attempt ended by its own account, or None if it has not said."""
    code = number(status, "exit")
    if code is None:
        return None
    ended = sighting(status)._replace(exit_code=code, ended=number(status, "ended"))
    if status.get("stop") == "cancel":
        return ended._replace(state="cancelled")
    if status.get("stop") == "timeout":
        return ended._replace(state="failed", cause="timeout")
    if "problem" in status:
        return ended._replace(state="failed", reason=_problem(job, status))
    if "signal" in status:
        return ended._replace(state="failed", reason="it was stopped from outside, by SIGTERM")
    if code:
        return ended._replace(state="failed")
    return ended._replace(state="done", reason=SWEPT if "swept" in status else "")


def still_running(what: str, pid: int, programs: Iterable[str]) -> str:
    """The reason of a job that lasts only because of what it started."""
    names = list(dict.fromkeys(map(one_line, programs)))
    which = ", ".join([name for name in names if name][:3])
    return f"{what}, but {f'{which} (pid {pid})' if which else f'pid {pid}'} runs on"


def rank_failure(job: Job, status: Status) -> str:
    """Why a job failed, from the status of the rank that failed first."""
    rank = number(status, "rank") or 0
    own = outcome(job, status)
    what = f"failed: {own.reason or _from_its_log(status)}" if own else "was killed"
    where = f"rank {rank} on {status.get('node', 'its host')}"
    return f"{where} {what}; see `jobterm logs {job.id} --rank {rank}`"


def _from_its_log(status: Status) -> str:
    from base64 import b64decode

    from jobterm.core.logs.failure import explain_failure

    try:
        tail = b64decode(status.get("tail", ""))
    except ValueError:
        tail = b""
    return explain_failure(tail, number(status, "exit"))


def _problem(job: Job, status: Status) -> str:
    problem = status["problem"]
    if problem == "rank":
        its = {
            key.removeprefix("rank."): value
            for key, value in status.items()
            if key.startswith("rank.")
        }
        return rank_failure(job, its)
    if problem == "container":
        images = ", ".join(filled(job, each.image) for each in job.spec.container)
        return (
            f'no container could be started ({images}); its log says why. Add "none" to do without'
        )
    if problem == "port":
        return "no port could be reserved for it; check that /tmp is writable there"
    if problem == "creates" and "untouched" in status:
        path = filled(job, job.spec.creates)
        return f"it exited 0 but did not create {path}: what is there is from before it ran"
    if problem == "creates":
        return f"it exited 0 but did not create {filled(job, job.spec.creates)}"
    if problem == "folder":
        name = status.get("output", "")
        return (
            f"`outputs` made {name} a folder, as it has no extension, and the job wants a file "
            f"there: name it in `outputs` as '{name}*'"
        )
    if problem == "result":
        result = f"{filled(job, job.spec.creates)} could not be copied from {work_dir(job)}"
        return f"{result} to the project; is the disk full?"
    if problem == "cwd":
        return f"its folder {work_dir(job)} is gone; restore it, or resume with --cwd"
    if problem == "log":
        path = log_path(job, rank=number(status, "rank") or 0)
        return f"its log {path} cannot be written; resume with another --log"
    return problem
