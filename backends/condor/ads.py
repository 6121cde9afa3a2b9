"""Reading what the HTCondor tools print."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from jobterm.backends.condor.syntax import printable
from jobterm.core.errors import ActionFailed
from jobterm.core.units import short_duration, short_size

Ad = Mapping[str, Any]
IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING, SUSPENDED = range(1, 8)


def parse_ads(text: bytes) -> list[Ad]:
    """The output of `-json`, which is empty when nothing matched. Names come in lower case."""
    if not text.strip():
        return []
    try:
        ads = json.loads(text.decode(errors="replace"), strict=False)
        return [{name.lower(): value for name, value in ad.items()} for ad in ads]
    except (ValueError, AttributeError, TypeError):
        raise ActionFailed(f"HTCondor's answer is cut short or not JSON: {text[:80]!r}") from None


def number(ad: Ad, name: str) -> int | None:
    """None where the attribute is missing, or is an expression."""
    value = ad.get(name)
    return int(value) if isinstance(value, int | float) else None


def text(ad: Ad, name: str) -> str:
    value = ad.get(name)
    return value if isinstance(value, str) and not value.startswith("/Expr(") else ""


def job_id(ad: Ad) -> str:
    return f"{ad.get('clusterid')}.{ad.get('procid')}"


def host(ad: Ad) -> str:
    return (text(ad, "remotehost") or text(ad, "lastremotehost")).rpartition("@")[2]


def output_path(ad: Ad, name: str) -> str:
    path = text(ad, name)
    return "" if path in ("", "/dev/null") else os.path.join(text(ad, "iwd"), path)


def usage(ad: Ad) -> dict[str, str]:
    """What the job used, against what it asked for."""
    used = {}
    if resident := number(ad, "residentsetsize"):
        used["memory"] = against(resident / 1024, number(ad, "requestmemory"))
    if disk := number(ad, "diskusage") if used else None:
        asked = number(ad, "requestdisk")
        used["disk"] = against(disk / 1024, asked and asked / 1024)
    if wall := number(ad, "remotewallclocktime"):
        busy = (number(ad, "remoteusercpu") or 0) + (number(ad, "remotesyscpu") or 0)
        used["time"] = short_duration(wall)
        used["cpus"] = f"{busy / wall:.1f} of {number(ad, 'requestcpus') or 1}"
    return used


def against(used_mib: float, asked_mib: float | None) -> str:
    return short_size(used_mib) + (f" of {short_size(asked_mib)}" if asked_mib else "")


def complaint(output: bytes) -> str:
    """A tool's error as one line, without its warnings and general advice."""
    said = output.decode(errors="replace").partition("Extra Info:")[0]
    lines = [line.strip() for line in said.splitlines()]
    start = next((n for n, line in enumerate(lines) if re.search("(?i)error|failed", line)), 0)
    kept = [line for line in lines[start:] if line and not line.startswith("WARNING")]
    return printable(" ".join(kept))[:500] or "it gave no reason"
