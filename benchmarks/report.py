"""The table, in Markdown."""

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

import psutil

SAME = 1.1  # the highest ratio that counts as "no more", given the noise
_HEADINGS = ("work", "jobterm", "beside", "ratio", "target", "result")


class Line(NamedTuple):
    """Less is better for every figure, so also for the ratio of ours to theirs."""

    work: str
    unit: str  # "s", "B", "%", or a thing that is counted
    ours: float
    peer: str = ""
    theirs: float | None = None  # None beside a peer: that peer is missing
    ratio: float | None = None  # the target, as the highest ratio
    cap: float | None = None  # the target, as our highest figure

    @property
    def result(self):
        if self.cap is not None:
            return "met" if self.ours <= self.cap else "MISSED"
        if self.peer and self.theirs is None:
            return "no peer"
        if self.ratio is None:
            return ""
        return "met" if self.ours <= self.theirs * self.ratio else "MISSED"


def spelled(value, unit):
    if unit == "s":
        return f"{value:.3g} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"
    if unit == "B":
        return f"{value / 1e6:.3g} MB"
    return f"{value:.2g}%" if unit == "%" and value < 99 else f"{value:.0f}{'%' * (unit == '%')}"


def _factor(ratio):
    return f"1/{1 / ratio:.3g}" if 0 < ratio <= 0.5 else f"{ratio:.2f}"


def cells(line):
    theirs = "missing" if line.theirs is None else spelled(line.theirs, line.unit)
    target = f"≤ {_factor(line.ratio)}" if line.ratio else ""
    return (
        line.work,
        spelled(line.ours, line.unit),
        f"{line.peer}: {theirs}" if line.peer else "",
        _factor(line.ours / line.theirs) if line.theirs else "",
        target if line.cap is None else f"≤ {spelled(line.cap, line.unit)}",
        line.result,
    )


def table(lines):
    rows = [_HEADINGS, ("---",) * len(_HEADINGS), *map(cells, lines)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _processor():
    path = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    return named[1] if named else platform.machine()


def _filesystem(folder):
    mounts = psutil.disk_partitions(all=True)
    holding = [each for each in mounts if folder.is_relative_to(each.mountpoint)]
    return max(reversed(holding), key=lambda each: len(each.mountpoint)).fstype


def conditions(lab):
    return (
        f"{psutil.cpu_count()} cores of {_processor()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {_filesystem(lab.folder)}, "
        f"{platform.system()} {platform.release().partition('-')[0]}, "
        f"Python {platform.python_version()}; load {os.getloadavg()[0]:.1f} at the start."
    )


def footnotes(lab, lines):
    results = [line.result for line in lines if line.ratio or line.cap is not None]
    quick = " The targets are set for the full sizes, not for --quick." * lab.quick
    return [
        f"{results.count('met')} of {len(results)} targets met.{quick}",
        ", ".join(map(" ".join, lab.tools.versions.items())) + ".",
        *dict.fromkeys(lab.notes),
    ]
