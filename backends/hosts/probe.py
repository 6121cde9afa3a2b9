"""A host's CPUs, memory and GPUs, from `nvidia-smi` and /proc."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from jobterm.backends.hosts.calls import functions
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, quote_path
from jobterm.core import clock
from jobterm.core.machine import Gpu, GpuProcess, Machine
from jobterm.core.text import one_line

# The name goes last, since it may hold a comma.
_FIELDS = (
    *("index", "uuid", "memory.total", "memory.used", "utilization.gpu", "temperature.gpu"),
    *("power.draw", "compute_mode", "mig.mode.current", "name"),
)
_HARMLESS = ("[N/A]", "[Not Supported]", "[Insufficient Permissions]")


class Claim(NamedTuple):
    gpu: str
    token: str
    since: str
    owner: str
    job: str
    user: str


def probe(transport: Transport, owner: str, root: str = "~") -> Machine:
    """Look at a host. `root` is jobterm's folder there, in which a job needs room to start."""
    script = f"{functions('needs', 'claims', 'probe')}probe {','.join(_FIELDS)} {quote_path(root)}"
    answer = checked(transport, script, "look at the GPUs").decode(errors="replace")
    return parse_machine(answer, owner)._replace(name=transport.remote, seen=clock.now())


def parse_machine(answer: str, owner: str) -> Machine:
    """Read a probe's answer. `owner` marks this queue's own claims, which its plan knows of."""
    basics, *sections = answer.split("\x1e", 4)
    sizes, _, full = basics.partition("\n")
    cpus, memory = map(_number, [*sizes.split(), "", ""][:2])
    machine = Machine(
        cpus=cpus or 1, memory=memory and memory >> 10, disk_problem=one_line(full.strip())
    )
    if not sections:
        return machine._replace(gpu_problem="nvidia-smi is not on the host's PATH")
    cards, users, details, claimed = (section.splitlines() for section in sections)
    gpus = [_gpu(cells) for line in cards if (cells := _cells(line))]
    if not gpus:
        return machine._replace(has_driver=True, gpu_problem=_complaint(cards))
    claims = [Claim(*line.split("@")) for line in claimed if line.count("@") == 5]
    own = {claim.token: _number(claim.job) or 0 for claim in claims if claim.owner == owner}
    rivals = {claim.gpu: one_line(claim.user) for claim in claims if claim.owner != owner}
    processes = _processes(users, details, own)
    # With one card lost, the list of processes ends in an error, yet holds for the others.
    listed = bool(users) and users[-1] in ("exit 0", cards[-1])
    completed = (
        gpu._replace(
            processes=tuple(processes.get(gpu.uuid, ())),
            claimed_by=rivals.get(str(gpu.number), ""),
            error=gpu.error or ("" if listed else _complaint(users)),
        )
        for gpu in gpus
    )
    return machine._replace(has_driver=True, gpus=tuple(completed))


def _cells(line: str) -> list[str]:
    cells = line.split(", ", len(_FIELDS) - 1)
    return cells if len(cells) == len(_FIELDS) and cells[0].isdecimal() else []


def _gpu(cells: list[str]) -> Gpu:
    index, uuid, *figures, mode, mig, name = cells
    total, used, utilization, temperature, power = map(_number, figures)
    faults = (cell for cell in (uuid, *figures[:4]) if cell[:1] == "[" and cell not in _HARMLESS)
    error = next(faults, "").strip("[]")
    if mig == "Enabled":
        error = "it is split by MIG, which a plain host cannot offer"
    if mode == "Prohibited":
        error = "its compute mode is set to prohibited"
    gpu = Gpu(int(index), name, uuid, total, used, utilization, temperature, power, error=error)
    return gpu._replace(exclusive=mode.startswith("Exclusive"))


def _processes(
    users: list[str], details: list[str], own: Mapping[str, int]
) -> dict[str, list[GpuProcess]]:
    known = {cells[0]: cells[1:] for line in details if len(cells := line.split("\t")) == 4}
    found: dict[str, list[GpuProcess]] = {}
    for line in users:
        if len(cells := line.split(", ")) == 3:
            user, token, command = known.get(cells[1], ("", "", ""))
            pid, memory = _number(cells[1]) or 0, _number(cells[2])
            process = GpuProcess(pid, memory, user, one_line(command).strip(), own.get(token, 0))
            found.setdefault(cells[0], []).append(process)
    return found


def _complaint(lines: list[str]) -> str:
    said = [line for line in lines if line.strip() and not line.startswith("exit ")]
    if said and " cannot be written (" in said[0]:
        return one_line(said[0])
    if said:
        return f"nvidia-smi says: {one_line(said[0])}"
    return "nvidia-smi lists no GPU" if "exit 0" in lines else "nvidia-smi does not answer"


def _number(text: str) -> int | None:
    return round(float(text)) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None
