"""What a job uses, against what it asked for."""

import math
from collections.abc import Iterator, Mapping

from jobterm.core.rows import Row
from jobterm.core.units import short_duration, short_size, spell_duration

_MARGIN = 1.25  # samples can miss a peak, and the next run may take longer


def against_request(row: Row) -> str:
    """Say what the job uses, or used, of what it asked for."""
    use = row.usage
    if not use:
        return ""
    cpus = f"{use['cpus']:.1f}" + (f" of {row.cpus}" if row.cpus else "")
    memory = short_size(use["memory_mib"]) + (f" of {short_size(row.memory)}" if row.memory else "")
    parts = [f"{cpus} CPUs", f"{memory} memory"]
    if "gpu_percent" in use:
        parts.append(f"GPU {use['gpu_percent']:.0f}% with {short_size(use['gpu_memory_mib'])}")
    if row.time and row.started and row.ended:
        parts.append(f"{short_duration(row.ended - row.started)} of {short_duration(row.time)}")
    return ", ".join(parts)


def next_request(row: Row) -> str:
    """Give the flags for next time, where a whole run needed less than half of its request."""
    return " ".join(_smaller(row, row.usage)) if row.state == "done" and row.usage else ""


def _smaller(row: Row, use: Mapping[str, float]) -> Iterator[str]:
    if (cpus := max(1, math.ceil(use["cpus"] * _MARGIN))) * 2 <= (row.cpus or 0):
        yield f"--cpus {cpus}"
    if (gib := math.ceil(use["memory_mib"] * _MARGIN / 1024)) * 2048 <= (row.memory or 0):
        yield f"--memory {gib}G"
    quarters = max(1, math.ceil(row.run_time(0) * _MARGIN / 900))
    if quarters * 1800 <= (row.time or 0):
        yield f"--time {spell_duration(quarters * 900)}"
