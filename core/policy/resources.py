"""One machine's CPUs, memory, locks and GPUs, as jobs take them."""

from collections import Counter
from collections.abc import Sequence

from jobterm.core.machine import Machine
from jobterm.core.policy.gpus import GpuTable, gpu_shortage
from jobterm.core.rows import Row
from jobterm.core.units import short_size


def cpus_of(row: Row) -> int:
    """Count the CPUs that a job takes. A GPU job takes none unless it asks."""
    return row.cpus or (0 if row.gpus else 1)


def shortages(row: Row, machine: Machine) -> dict[str, str]:
    """By job key, why this machine can never run the job."""
    found = {}
    if cpus_of(row) > machine.cpus:
        found["cpus"] = f"it needs {row.cpus} CPUs, but {machine.name} has {machine.cpus} for jobs"
    elif row.cpu_mask and cpus_of(row) > len(row.cpu_mask):
        size = len(row.cpu_mask)
        found["cpus"] = f"it needs {row.cpus} CPUs, but its shell's CPU mask (taskset) has {size}"
    if row.memory and machine.memory and row.memory > machine.memory:
        needs, has = short_size(row.memory), short_size(machine.memory)
        found["memory"] = f"it needs {needs} of memory, but {machine.name} has {has}"
    if too_few := gpu_shortage(row, machine):
        found["gpus"] = too_few
    return found


class Resources:
    def __init__(self, machine: Machine) -> None:
        self.gpus = GpuTable(machine)
        self._machine = machine
        self._cpus = machine.cpus
        self._used_of_mask: Counter[tuple[int, ...]] = Counter()
        self._memory = machine.memory
        self._locks: dict[str, Row] = {}
        self._first_in_line: dict[str, Row] = {}  # for "CPUs" and "memory"

    def hold(self, row: Row, gpu_ids: Sequence[int]) -> None:
        self.gpus.hold(row, gpu_ids)
        self._cpus -= cpus_of(row)
        if row.cpu_mask:
            self._used_of_mask[tuple(row.cpu_mask)] += cpus_of(row)
        if self._memory is not None:
            self._memory -= row.memory or 0
        if row.lock:
            self._locks[row.lock] = row

    def choose(self, row: Row) -> tuple[int, ...] | str:
        """The job's GPUs if it can start now, or why it must wait."""
        if never := shortages(row, self._machine):
            return "; ".join(never.values())
        if problem := self._machine.disk_problem:
            return f"on {self._machine.name}, {problem}: it starts once that is mended"
        if holder := self._locks.get(row.lock):
            return f"the lock '{row.lock}' is held by {holder.id} {holder.name}"
        chosen = self.gpus.choose(row) if row.gpus else ()
        return chosen if isinstance(chosen, str) else self._lacking(row) or chosen

    def _lacking(self, row: Row) -> str:
        cpus, memory = cpus_of(row), row.memory or 0
        if row.cpu_mask and cpus > len(row.cpu_mask) - self._used_of_mask[tuple(row.cpu_mask)]:
            return "other jobs have the CPUs of its shell's CPU mask (taskset)"
        if cpus and cpus > self._cpus:
            self._first_in_line.setdefault("CPUs", row)
            wanted = "a CPU" if cpus == 1 else f"{cpus} CPUs"
            return f"needs {wanted}; {max(0, self._cpus)} of {self._machine.cpus} free"
        if memory and self._memory is not None and memory > self._memory:
            self._first_in_line.setdefault("memory", row)
            return f"needs {short_size(memory)} of memory; {short_size(max(0, self._memory))} free"
        for resource, amount in (("CPUs", cpus), ("memory", memory)):
            if amount and (first := self._first_in_line.get(resource)):
                return f"{first.id} {first.name} is first in line for {resource}"
        return ""
