"""What this machine is."""

import os
import zlib
from functools import cache

from jobterm.backends.limits import machine_cpus
from jobterm.core.config import LocalSettings
from jobterm.core.machine import Machine

_IS_MACOS = os.uname().sysname == "Darwin"


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.readline().decode(errors="replace").strip()
    except OSError:
        return ""


def _macos_host_id() -> str:
    if not _IS_MACOS:
        return ""
    import ctypes

    identifier, wait = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
    read = getattr(ctypes.CDLL(None), "gethostuuid", None)
    return identifier.raw.hex() if read and read(identifier, wait) == 0 else ""


def _macos_boot_id() -> str:
    import ctypes

    text, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    read = ctypes.CDLL(None).sysctlbyname
    failed = read(b"kern.bootsessionuuid", text, ctypes.byref(size), None, ctypes.c_size_t(0))
    return "" if failed else text.value.decode()


def host_name() -> str:
    return os.uname().nodename.partition(".")[0]


@cache
def machine_id() -> str:
    """Identify this machine, whatever its name. JOBTERM_MACHINE parts clones of one disk image."""
    identity = (
        os.environ.get("JOBTERM_MACHINE")
        or _first_line("/etc/machine-id")
        or _first_line("/var/lib/dbus/machine-id")
        or _macos_host_id()
        or host_name()
    )
    return f"{zlib.crc32(os.fsencode(identity)):08x}"


@cache
def boot_id() -> str:
    return _macos_boot_id() if _IS_MACOS else _first_line("/proc/sys/kernel/random/boot_id")


def bare_machine(settings: LocalSettings) -> Machine:
    """This machine, with its GPUs not looked at."""
    return Machine(
        name=host_name(),
        cpus=settings.cpus or len(machine_cpus()),
        memory=os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20,
        allowed_gpus=settings.gpu_ids,
        gpu_free_below=settings.gpu_free_below,
        gpu_ignore=settings.gpu_ignore,
        gpu_settle=settings.gpu_settle,
    )
