"""Single values as Slurm prints and reads them. What does not parse is unknown, never an error."""

import re
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.text import spelled_ids

_JOB_ID = re.compile(
    r"([0-9]+)(?:_([0-9]+)|_\[([0-9,:%.-]+)\]?|\+([0-9]+))?(?:\.([\w+-]+))?", re.ASCII
)
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([0-9]{1,9}))?)?")
_MIB = {"B": 1024**-2, "K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2, "P": 1024**3}
_NOTHING = frozenset(("(null)", "N/A", "n/a", "None", "Unknown", "None assigned", "NONE"))


class JobId(NamedTuple):
    base: str
    tasks: str = ""  # one index, or an array's ranges
    component: str = ""  # of a heterogeneous job
    step: str = ""

    def each(self) -> list[str]:
        """List the id of every job that this one stands for."""
        if self.tasks:
            return [f"{self.base}_{index}" for span in ranges(self.tasks) for index in span]
        return [f"{self.base}+{self.component}" if self.component else self.base]


def job_id(text: str) -> JobId | None:
    match = _JOB_ID.fullmatch(text)
    if not match:
        return None
    return JobId(match[1], match[2] or match[3] or "", match[4] or "", match[5] or "")


def base_of(scheduler_id: str) -> str:
    return scheduler_id.partition("_")[0].partition("+")[0]


def ranges(text: str) -> list[range]:
    """Read the indices of `0-400:2,500%5`."""
    matches = (_RANGE.fullmatch(piece) for piece in text.partition("%")[0].split(","))
    return [range(int(m[1]), int(m[2] or m[1]) + 1, int(m[3] or 1) or 1) for m in matches if m]


def folded_ids(ids: Iterable[str]) -> list[str]:
    """Fold ids into few words: the tasks of one array become `12_[0-4,7]`."""
    arrays: dict[str, list[int]] = {}
    for each in ids:
        base, _, task = each.partition("_")
        arrays.setdefault(base, []).extend([int(task)] if task else [])
    return [f"{base}_[{spelled_ids(tasks)}]" if tasks else base for base, tasks in arrays.items()]


def given(text: str) -> str:
    return "" if text in _NOTHING else text


@lru_cache(maxsize=1024)
def whole(text: str) -> int:
    return int(text) if text.isascii() and text.removeprefix("-").isdigit() else 0


@lru_cache(maxsize=1024)
def moment(text: str) -> float | None:
    if "T" not in text:
        return float(whole(text)) or None
    try:
        return time.mktime(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def duration(text: str) -> float | None:
    """Read the seconds of `[DD-][HH:]MM:SS[.mmm]`. None for UNLIMITED and its like."""
    match = re.fullmatch(r"(?:([0-9]+)-)?(?:([0-9]+):)?([0-9]+):([0-9]+(?:\.[0-9]+)?)", text)
    if not match:
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def memory(text: str, unit: str = "M") -> float | None:
    """Read a size, in MiB. Old versions add `n` or `c`, for each node or CPU."""
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([KMGTP]?)[nc]?", text)
    return float(match[1]) * _MIB[match[2] or unit] if match else None


@lru_cache(maxsize=1024)
def exit_code(text: str) -> int:
    """Read `code:signal`, or the wait status that older squeues print, as a shell's exit code."""
    code, colon, signal = text.partition(":")
    status, killer = (whole(code), whole(signal)) if colon else divmod(whole(code), 256)
    return status or (128 + killer % 128 if killer else 0)


def tres(text: str) -> dict[str, str]:
    return dict(item.partition("=")[::2] for item in text.split(",") if "=" in item)


def gpus(text: str) -> dict[str, int]:
    """Count the GPUs of a TRES or GRES list by type. Those of no stated type are under ""."""
    counts: dict[str, int] = {}
    for item in re.sub(r"\([^)]*\)", "", text).split(","):
        name, *rest = re.split("[:=]", re.sub("^gres[:/]", "", item))
        if name == "gpu":
            count = whole(rest.pop()) if rest and rest[-1].isdigit() else 1
            kind = given(rest[0]) if rest else ""
            counts[kind] = counts.get(kind, 0) + count
    if "=" in text and "" in counts:  # a TRES list gives the total beside each type
        counts[""] -= sum(count for kind, count in counts.items() if kind)
    return {kind: count for kind, count in counts.items() if count > 0}


@lru_cache(maxsize=1024)
def first_host(node_list: str) -> str:
    return re.sub(r"\[([0-9]+)[^\]]*\]", r"\1", given(node_list)).partition(",")[0]


def dependencies(text: str) -> list[tuple[str, str]]:
    """List each kind and id that a job still waits for, as `--dependency` would take them."""
    found = []
    for item in re.split("[,?]", re.sub(r"\([a-z]*\)|_\*", "", given(text))):
        kind, *ids = item.split(":")
        found += [(kind, each) for each in ids or [""] if kind]
    return found


def cut(text: str, count: int) -> Iterator[list[str]]:
    """Cut lines at their bars. Only the last cell can be someone's free text."""
    lines = ([cell.strip() for cell in line.split("|", count - 1)] for line in text.splitlines())
    return (cells for cells in lines if len(cells) == count)


def idle_and_total(cpus: str) -> tuple[int, int]:
    """Read sinfo's count of a node's CPUs, which is allocated/idle/other/total."""
    _, idle, _, total = map(whole, [*cpus.split("/"), "", "", ""][:4])
    return idle, total
