"""What a machine has to give, as last seen. Memory is in MiB; None means not known."""

from typing import Any, NamedTuple

GPU_FREE_BELOW = 1000
GPU_SETTLE = 15.0


class GpuProcess(NamedTuple):
    pid: int
    memory: int | None = None
    user: str = ""
    command: str = ""
    job: int = 0  # the jobterm job that it belongs to


class Gpu(NamedTuple):
    number: int
    name: str = ""
    uuid: str = ""
    memory_total: int | None = None
    memory_used: int | None = None
    utilization: int | None = None
    temperature: int | None = None
    power: int | None = None
    processes: tuple[GpuProcess, ...] = ()
    error: str = ""  # why it could not be read; such a GPU is never free
    claimed_by: str = ""  # another jobterm has reserved it
    memory_reserved: int = 0  # by the driver: neither used nor to be had
    exclusive: bool = False  # its compute mode lets in one process at a time
    others_seen: float = 0.0  # when it last had a process that is no job's

    @property
    def is_slice(self) -> bool:
        """Whether it is a MIG instance."""
        return self.uuid.startswith("MIG-")

    @property
    def device(self) -> str:
        """Name it for CUDA_VISIBLE_DEVICES. User code calls int() on it, so only MIG has UUIDs."""
        return self.uuid if self.is_slice else str(self.number)


class Machine(NamedTuple):
    name: str = ""
    cpus: int = 1
    memory: int | None = None
    gpus: tuple[Gpu, ...] = ()
    gpu_problem: str = ""  # why no GPU can be seen
    has_driver: bool = False
    allowed_gpus: tuple[int, ...] | None = None
    gpu_free_below: int = GPU_FREE_BELOW
    seen: float = 0.0
    disk_problem: str = ""  # why a job's files cannot be written, so that none can start
    gpu_ignore: tuple[str, ...] = ()
    gpu_settle: float = GPU_SETTLE


def gpu_from_json(data: list[Any]) -> Gpu:
    gpu = Gpu(*data)
    return gpu._replace(processes=tuple(GpuProcess(*process) for process in gpu.processes))


def machine_from_json(data: list[Any]) -> Machine:
    machine = Machine(*data)
    return machine._replace(gpus=tuple(gpu_from_json(list(gpu)) for gpu in machine.gpus))


def is_settling(gpu: Gpu, machine: Machine) -> bool:
    """Whether someone's process left so lately that their next may be about to start."""
    return bool(gpu.others_seen) and 0 <= machine.seen - gpu.others_seen < machine.gpu_settle


def occupancy(machine: Machine) -> object:
    """Return what the plan reads of the GPUs, without the figures that move all the time."""
    return machine.gpu_problem, [
        (
            gpu.error,
            gpu.claimed_by,
            [p.pid for p in gpu.processes],
            (gpu.memory_used or 0) // 50,
            is_settling(gpu, machine),
        )
        for gpu in machine.gpus
    ]
