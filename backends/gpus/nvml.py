"""The process that talks to NVML, which can hang or crash. It answers each line in JSON."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pynvml

from jobterm.core.machine import Gpu, GpuProcess

_MIB = 1 << 20
_PROBLEMS = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: "no NVIDIA driver is installed",
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: "the NVIDIA driver is not loaded",
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: (
        "the NVIDIA driver and its library differ in version; a reboot usually mends this"
    ),
    pynvml.NVML_ERROR_GPU_IS_LOST: "it has fallen off the bus",
}
_ABSENT = (pynvml.NVML_ERROR_NOT_SUPPORTED, pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)


def _explain(error: Any) -> str:
    return _PROBLEMS.get(error.value, f"NVML says: {error}")


def _optional(read: Callable[..., Any], *arguments: Any) -> Any:
    """Read a field, or None: any may be unsupported, and WSL gives names that do not decode."""
    try:
        return read(*arguments)
    except (pynvml.NVMLError, pynvml.NVMLLibraryMismatchError, UnicodeDecodeError):
        return None


def _needed(read: Callable[[Any], Any], handle: Any) -> Any:
    """Read a field that decides whether a GPU is free. Only "unsupported" is no error."""
    try:
        return read(handle)
    except pynvml.NVMLError as error:
        if error.value in (*_ABSENT, pynvml.NVML_ERROR_NO_PERMISSION):
            return None
        raise


def _process(found: Any) -> GpuProcess:
    import psutil

    memory = found.usedGpuMemory // _MIB if found.usedGpuMemory else None
    process = GpuProcess(found.pid, memory)
    with suppress(psutil.Error):  # it may have ended, or be a pid of the container's host
        owner = psutil.Process(found.pid)
        program, *arguments = owner.cmdline() or [owner.name()]
        command = " ".join([os.path.basename(program), *arguments])[:200]
        process = process._replace(user=owner.username(), command=command)
        # A worker that sets its own title writes over its environment.
        marks = (each.environ().get("JOBTERM_ID") for each in (owner, *owner.parents()))
        job = next(filter(None, marks), "")
        process = process._replace(job=int(job) if job.isdecimal() else 0)
    return process


def _memory(handle: Any) -> Any:
    """Read a card's memory figures.

    The older call counts the driver's own share as used: near 1 GiB on a large idle card.
    """
    newer = _optional(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
    return newer or _needed(pynvml.nvmlDeviceGetMemoryInfo, handle)


def _temperature(handle: Any) -> int | None:
    """Read the temperature. Old drivers lack the first call; the second is due for removal."""
    names = ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature")
    found = (_optional(getattr(pynvml, name), handle, 0) for name in names if hasattr(pynvml, name))
    return next(filter(None, found), None)


def _gpu(number: int, handle: Any) -> Gpu:
    mode = _optional(pynvml.nvmlDeviceGetComputeMode, handle)
    if mode == pynvml.NVML_COMPUTEMODE_PROHIBITED:
        return Gpu(number, "GPU", error="its compute mode is set to prohibited")
    memory = _memory(handle)
    reserved = getattr(memory, "reserved", 0)
    processes = _needed(pynvml.nvmlDeviceGetComputeRunningProcesses, handle)
    mps_clients = _optional(pynvml.nvmlDeviceGetMPSComputeRunningProcesses, handle)
    by_pid = {each.pid: each for each in (*(processes or ()), *(mps_clients or ()))}
    use = _optional(pynvml.nvmlDeviceGetUtilizationRates, handle)
    power = _optional(pynvml.nvmlDeviceGetPowerUsage, handle)
    name = _optional(pynvml.nvmlDeviceGetName, handle) or "GPU"
    return Gpu(
        number,
        name=name.removeprefix("NVIDIA ").removeprefix("GeForce "),
        uuid=_optional(pynvml.nvmlDeviceGetUUID, handle) or "",
        memory_total=memory and memory.total // _MIB,
        memory_used=memory and max(0, memory.total - memory.free - reserved) // _MIB,
        memory_reserved=reserved // _MIB,
        utilization=use and use.gpu,
        temperature=_temperature(handle),
        power=power and power // 1000,
        processes=tuple(map(_process, by_pid.values())),
        exclusive=mode == pynvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS,
        error="" if memory or processes is not None else "the driver does not say who uses it",
    )


def _slices(handle: Any) -> list[Any] | None:
    """List the MIG instances that stand in for a partitioned card; None for a whole one."""
    mode = _optional(pynvml.nvmlDeviceGetMigMode, handle)
    if not mode or mode[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    places = range(_optional(pynvml.nvmlDeviceGetMaxMigDeviceCount, handle) or 0)
    found = (_optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, i) for i in places)
    return [each for each in found if each is not None]


def _all_gpus() -> list[Gpu]:
    cards, slices = list[Gpu](), list[Gpu]()
    count = pynvml.nvmlDeviceGetCount()
    for number in range(count):
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(number)
            parts = _slices(handle)
            for part in parts or ():
                slices.append(_gpu(count + len(slices), part))
            if parts is None:
                cards.append(_gpu(number, handle))
        except pynvml.NVMLError as error:
            cards.append(Gpu(number, "GPU", error=_explain(error)))
    return cards + slices


def serve() -> None:
    """Answer each request for the GPUs. End after an error, so the next try reloads the driver."""
    started = False
    for _ in sys.stdin:
        try:
            if not started:
                pynvml.nvmlInit()
                started = True
            print(json.dumps({"gpus": _all_gpus()}), flush=True)
        except pynvml.NVMLError as error:
            print(json.dumps({"problem": _explain(error)}), flush=True)
            return


if __name__ == "__main__":
    serve()
