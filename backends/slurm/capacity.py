"""What is free in each partition, and how long a job would wait."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from shlex import join, quote

from jobterm.backends.base import Capacity
from jobterm.backends.scheduler.session import Session
from jobterm.backends.slurm import fields, options
from jobterm.core.job import Job

_FORMAT = "Partition:|,Available:|,StateLong:|,CPUsState:|,Gres:|,GresUsed:|,NodeList:"
_USABLE = ("idle", "mixed", "allocated", "completing", "planned")


def capacity(session: Session) -> list[Capacity]:
    listing = f"ask sinfo --noheader --Node --Format={quote(_FORMAT)} || unless_private"
    return parse_nodes(session.ask(f"section nodes; {listing}", "ask Slurm")["nodes"])


def _trial(job: Job) -> str:
    arguments = join(options.as_arguments(options.command_options(job)))
    return f"ask sbatch --test-only --wrap=true {arguments} 2>&1"


def tried(session: Session, job: Job) -> str:
    """Return what sbatch says of a job that it only tests."""
    return session.ask(f"section said; {_trial(job)}", "ask Slurm")["said"]


def expected_waits(session: Session, jobs: Sequence[Job]) -> list[float]:
    """Ask sbatch when each job would start. One that it gives no time waits for ever."""
    script = "section now; date +%s; section open; ask sinfo --noheader --format='%a %R'\n"
    script += "".join(f"section job{at}; {_trial(job)}\n" for at, job in enumerate(jobs))
    answer = session.ask(script, "ask Slurm")
    promise = re.compile(r"to start at ([0-9]+) .* partition (\S+)")
    starts = (promise.search(answer[f"job{at}"]) for at in range(len(jobs)))
    # sbatch names a time even in a partition that is down.
    down = {line.split()[-1] for line in answer["open"].splitlines() if line[:3] not in ("up ", "")}
    now = fields.whole(answer["now"].strip())
    return [
        max(0, int(start[1]) - now) if start and start[2] not in down else math.inf
        for start in starts
    ]


def takes_jobs(state: str) -> bool:
    """Tell a usable node. Other marks mean no response, maintenance, a reboot or a power-down."""
    return state.rstrip("~#+-") in _USABLE


def parse_nodes(text: str) -> list[Capacity]:
    """Sum sinfo's nodes by partition and kind of GPU. CPUs count under a node's first kind."""
    totals: dict[tuple[str, str], Counter[str]] = {}
    notes: dict[str, list[str]] = {}
    closed = set()
    rows = dict.fromkeys(map(tuple, fields.cut(text, 7)))
    for partition, available, state, cpus, gres, used, _ in rows:
        name = partition.removesuffix("*")
        notes[name] = ["default"] if name != partition else []
        if available != "up":
            notes[name].append(available)
            closed.add(name)
        is_open = available == "up" and takes_jobs(state)
        idle, total = fields.idle_and_total(cpus)
        node = Counter(cpus=total, idle=idle * is_open, out=int(not takes_jobs(state)))
        busy = fields.gpus(used)
        for kind, count in (fields.gpus(gres) or {"": 0}).items():
            free = max(0, count - busy.get(kind, busy.get("", 0)))
            totals.setdefault((name, kind), Counter()).update(node, gpus=count, free=free * is_open)
            node = Counter()
    return [
        Capacity(
            name, kind, n["free"], n["gpus"], n["idle"], n["cpus"], _note(notes[name], n["out"])
        )._replace(is_partition=True, is_closed=name in closed)
        for (name, kind), n in sorted(totals.items())
    ]


def _note(notes: list[str], out: int) -> str:
    unavailable = [f"{out} {'node' if out == 1 else 'nodes'} unavailable"] if out else []
    return ", ".join(notes + unavailable)
