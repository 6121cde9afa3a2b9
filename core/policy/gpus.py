"""Which of a machine's GPUs a job may have."""

from collections.abc import Sequence

from jobterm.core.machine import Gpu, GpuProcess, Machine, is_settling
from jobterm.core.rows import Row
from jobterm.core.units import short_size

_MPS_SERVER = "nvidia-cuda-mps-server"  # its clients are listed by themselves
# Desktops and remote desktops, which hold a compute context to draw or to encode video.
_DESKTOPS = (
    *("xorg", "xwayland", "gnome-shell", "kwin_wayland", "gnome-remote-desktop-daemon"),
    *("nxnode.bin", "rustdesk", "sunshine", "anydesk", "dcvagent", "teamviewer_desktop"),
)


def suitable_gpus(row: Row, machine: Machine) -> list[Gpu]:
    """List the GPUs that could serve the job, busy or not."""
    return [
        gpu
        for gpu in machine.gpus
        if (not row.wanted_gpus or gpu.number in row.wanted_gpus)
        and (machine.allowed_gpus is None or gpu.number in machine.allowed_gpus)
        and (row.visible_gpus is None or gpu.number in row.visible_gpus)
        and not (gpu.is_slice and row.gpus > 1)
        and (gpu.error or _squeezed(row.gpu_type) in _squeezed(gpu.name))
        and (row.gpu_memory or 0) <= (_usable(gpu) or row.gpu_memory or 0)
    ]


def _usable(gpu: Gpu) -> int:
    return (gpu.memory_total or 0) - gpu.memory_reserved


def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def gpu_shortage(row: Row, machine: Machine) -> str:
    """Why this machine can never give the job its GPUs, if so."""
    if not row.gpus or len(suitable_gpus(row, machine)) >= row.gpus:
        return ""
    if not machine.gpus:
        return f"it needs a GPU, but {machine.gpu_problem or 'this machine has none'}"
    wanted = f"GPU {_listed(row.wanted_gpus)}" if row.wanted_gpus else _count(row.gpus)
    wanted += f" of type {row.gpu_type}" if row.gpu_type else ""
    wanted += f" with {short_size(row.gpu_memory)}" if row.gpu_memory else ""
    has = ", ".join(f"{gpu.number} {gpu.name}" for gpu in machine.gpus)
    limits = {"[local] gpu_ids": machine.allowed_gpus, "CUDA_VISIBLE_DEVICES": row.visible_gpus}
    for source, ids in limits.items():
        has += f"; {source} allows {_listed(ids) or 'none'}" if ids is not None else ""
    if row.gpus > 1 and any(gpu.is_slice for gpu in machine.gpus):
        has += "; a job can use only one MIG slice, so ask for one GPU"
    return f"it needs {wanted}, but {machine.name} has: {has}"


def _count(gpus: int) -> str:
    return "1 GPU" if gpus == 1 else f"{gpus} GPUs"


def _listed(ids: Sequence[int]) -> str:
    return ",".join(map(str, ids))


def program_of(process: GpuProcess) -> str:
    return process.command.partition(" ")[0].rpartition("/")[2]


def occupants(gpu: Gpu, machine: Machine) -> list[GpuProcess]:
    """List the processes that make a GPU busy. In exclusive mode even a desktop keeps jobs out."""
    harmless = () if gpu.exclusive else (*_DESKTOPS, *map(str.lower, machine.gpu_ignore))
    return [p for p in gpu.processes if program_of(p).lower() not in (_MPS_SERVER, *harmless)]


def strangers(gpu: Gpu, machine: Machine) -> list[GpuProcess]:
    """List the occupants that are no job's. One that cannot be looked at may be a job's."""
    return [each for each in occupants(gpu, machine) if each.command and not each.job]


def with_history(machine: Machine, before: Machine | None) -> Machine:
    """Add to a fresh look at a machine what only an earlier one can tell."""
    earlier = {gpu.number: gpu for gpu in before.gpus} if before else {}

    def followed(gpu: Gpu) -> Gpu:
        was = earlier.get(gpu.number, gpu)
        jobs = {each.pid: each.job for each in was.processes}  # an exiting one no longer says
        known = (each._replace(job=each.job or jobs.get(each.pid, 0)) for each in gpu.processes)
        gpu = gpu._replace(processes=tuple(known))
        last = machine.seen if strangers(gpu, machine) else max(was.others_seen, gpu.others_seen)
        return gpu._replace(others_seen=last)

    return machine._replace(gpus=tuple(map(followed, machine.gpus)))


def intrusion(row: Row, machine: Machine) -> str:
    """Say who has joined a running job on a GPU that it was given whole."""
    if not row.gpu_memory and machine.seen > (row.started or 0):
        for gpu in machine.gpus:
            if gpu.number in row.gpu_ids and (others := strangers(gpu, machine)):
                who = f"{others[0].user}'s {program_of(others[0])} (pid {others[0].pid})"
                return f"it shares GPU {gpu.number} with {who}"
    return ""


def outside_use(gpu: Gpu, machine: Machine) -> str:
    """Why a GPU with none of jobterm's jobs on it is not free."""
    if gpu.error:
        return f"cannot be read: {gpu.error}"
    if gpu.claimed_by:
        return f"is reserved by {gpu.claimed_by}"
    if busy := occupants(gpu, machine):
        return f"is used by {busy[0].user or f'pid {busy[0].pid}'}"
    if (gpu.memory_used or 0) >= machine.gpu_free_below:
        return f"has {short_size(gpu.memory_used or 0)} in use"
    return "was in use a moment ago" if is_settling(gpu, machine) else ""


class GpuTable:
    """Which jobs hold which GPUs.

    A job holds them from dispatch, as it may show up minutes later.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._holders: dict[int, list[Row]] = {gpu.number: [] for gpu in machine.gpus}
        self._kept: dict[int, Row] = {}

    def hold(self, row: Row, ids: Sequence[int]) -> None:
        for number in ids:
            self._holders.setdefault(number, []).append(row)

    def available(self, row: Row) -> set[int]:
        suitable = suitable_gpus(row, self._machine)
        return {gpu.number for gpu in suitable if not self._why_not(gpu, row)}

    def choose(self, row: Row) -> tuple[int, ...] | str:
        """The GPUs for this job, or why it must wait."""
        if shortage := gpu_shortage(row, self._machine):
            return shortage
        suitable = suitable_gpus(row, self._machine)
        busy = {gpu.number: why for gpu in suitable if (why := self._why_not(gpu, row))}
        usable = [gpu for gpu in suitable if gpu.number not in busy]
        if len(usable) >= row.gpus:
            # Sharers are packed together, which leaves whole GPUs for the jobs that need them.
            usable.sort(key=lambda gpu: (not self._holders[gpu.number], bool(gpu.processes)))
            return tuple(row.wanted_gpus or sorted(gpu.number for gpu in usable[: row.gpus]))
        self._keep(row, suitable)
        if len(busy) <= 2 and (row.gpus == 1 or row.wanted_gpus):
            return "; ".join(f"GPU {number} {why}" for number, why in busy.items())
        return f"needs {_count(row.gpus)}; {len(usable)} of {len(suitable)} free"

    def _keep(self, row: Row, suitable: Sequence[Gpu]) -> None:
        """Keep GPUs from later jobs for this one, unless it waits for someone else's process."""
        coming = [
            gpu for gpu in suitable if self._holders[gpu.number] or not self._why_not(gpu, row)
        ]
        if len(coming) >= row.gpus:
            for gpu in coming:
                self._kept.setdefault(gpu.number, row)

    def _why_not(self, gpu: Gpu, row: Row) -> str:
        holders = self._holders[gpu.number]
        shareable = bool(row.gpu_memory and gpu.memory_total)
        shareable = shareable and not (gpu.error or gpu.claimed_by or gpu.exclusive)
        if holders and not (shareable and all(holder.gpu_memory for holder in holders)):
            return f"is used by {holders[0].id} {holders[0].name}"
        if shareable:
            if (free := self._memory_free(gpu)) < (row.gpu_memory or 0):
                return f"has {short_size(free)} free, of {short_size(row.gpu_memory or 0)} needed"
        elif outside := outside_use(gpu, self._machine):
            return outside
        keeper = self._kept.get(gpu.number)
        return f"is kept for {keeper.id} {keeper.name}" if keeper and keeper is not row else ""

    def _memory_free(self, gpu: Gpu) -> int:
        still_to_allocate = 0
        for holder in self._holders[gpu.number]:
            allocated = sum(each.memory or 0 for each in gpu.processes if each.job == holder.id)
            still_to_allocate += max(0, (holder.gpu_memory or 0) - allocated)
        return max(0, _usable(gpu) - (gpu.memory_used or 0) - still_to_allocate)
