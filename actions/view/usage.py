"""Adding up what jobs held, and how much of it they left idle."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from jobterm.core.job import Job, machine_title


class Total(NamedTuple):
    """One line of `jobterm usage`, with its JSON's field names.

    Only sampled time counts as idle.
    """

    name: str
    jobs: int = 0
    gpu_hours: float = 0.0
    idle_gpu_hours: float = 0.0
    cpu_hours: float = 0.0
    idle_cpu_hours: float = 0.0
    failed_gpu_hours: float = 0.0  # in attempts that failed or were lost


GROUPINGS: Mapping[str, Callable[[Job], str]] = {
    "project": lambda job: job.place.project,
    "remote": lambda job: machine_title(job.remote),
    "account": lambda job: job.spec.account or "(default)",
}


def totals(jobs: Iterable[Job], by: str, since: float, now: float) -> list[Total]:
    """Add up the time since then, each attempt where it ran. The most GPU-hours come first."""
    sums: dict[str, list[float]] = {}
    counted: dict[str, set[int]] = {}
    for job in jobs:
        for attempt in job.attempts:
            hours = ((attempt.ended or now) - max(attempt.started or now, since)) / 3600
            if not attempt.started or hours <= 0:
                continue
            there = job.at_attempt(attempt.number)
            spec, use, name = there.spec, attempt.sampled, GROUPINGS[by](there)
            gpus, cpus = (count * spec.copies * hours for count in (spec.gpu_count, spec.cpus or 1))
            idle_gpus = gpus * (1 - use.get("gpu_percent", 100) / 100)
            idle_cpus = cpus * max(0, 1 - use["cpus"] / (spec.cpus or 1)) if use else 0
            failed = gpus * (attempt.outcome in ("failed", "lost"))
            added = (gpus, idle_gpus, cpus, idle_cpus, failed)
            sums[name] = [a + b for a, b in zip(sums.get(name, [0.0] * 5), added, strict=True)]
            counted.setdefault(name, set()).add(job.id)
    found = (Total(n, len(counted[n]), *(round(x, 4) for x in each)) for n, each in sums.items())
    return sorted(found, key=lambda total: (-total.gpu_hours, -total.cpu_hours, total.name))
