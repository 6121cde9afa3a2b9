"""Reading what the HTCondor tools print."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

from jobterm.core.errors import ActionFailed
from jobterm.core.text import short_line
from jobterm.core.units import short_duration, short_size

Ad = Mapping[str, Any]
IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING, SUSPENDED = range(1, 8)
BLOCKED = 9  # matched, and waiting for files that it shares with other jobs
SPOOLING = 16  # as the code of a hold
ATTRIBUTES = ",".join(
    """ClusterId ProcId JobStatus EnteredCurrentStatus QDate JobPrio JobUniverse JobBatchName
    JobDescription DAGManJobId DAGNodeName Cmd Args Arguments Iwd Out Err NumJobStarts
    JobCurrentStartDate CompletionDate RemoteHost LastRemoteHost ExitCode ExitBySignal ExitSignal
    JobSuccessExitCode HoldReason HoldReasonCode HoldReasonSubCode RemoveReason
    RequestCpus RequestMemory RequestDisk RequestGPUs MemoryProvisioned ResidentSetSize DiskUsage
    RemoteUserCpu RemoteSysCpu RemoteWallClockTime LastRejMatchReason ServerTime
    MATCH_EXP_Out MATCH_EXP_Err PeriodicRemove
    StageOutFinish SUBMIT_Iwd SUBMIT_TransferOutputRemaps
    JobtermBatch JobtermPart JobtermOpen JobtermGate JobtermTime""".split()  # noqa: SIM905
)


def parse_ads(output: str) -> list[Ad]:
    """Read the output of `-json`, which is empty when nothing matched. Names become lower case."""
    if not output.strip():
        return []
    try:
        ads = json.loads(output, strict=False)
        return [{name.lower(): value for name, value in ad.items()} for ad in ads]
    except (ValueError, AttributeError, TypeError):
        raise ActionFailed(f"HTCondor's answer is cut short or not JSON: {output[:80]!r}") from None


def by_id(output: str) -> dict[str, Ad]:
    """Read ads by id. Of two with one id the first stands, since history comes newest first."""
    return {f"{ad.get('clusterid')}.{ad.get('procid')}": ad for ad in reversed(parse_ads(output))}


def number(ad: Ad, name: str) -> int:
    """Read a whole number, or 0 where the attribute is missing or is an expression."""
    value = ad.get(name)
    return int(value) if isinstance(value, int | float) else 0


def text(ad: Ad, name: str) -> str:
    value = ad.get(name)
    return value if isinstance(value, str) and not value.startswith("/Expr(") else ""


def spelled(value: object) -> str:
    """Write a value as it was given: an expression or a string bare, and the rest as in JSON."""
    if not isinstance(value, str):
        return json.dumps(value)
    return value[6:-2] if value.startswith("/Expr(") else value


def status(ad: Ad) -> int:
    return number(ad, "jobstatus")


def host(ad: Ad) -> str:
    return (text(ad, "remotehost") or text(ad, "lastremotehost")).rpartition("@")[2]


def is_dagman(program: str) -> bool:
    return program.endswith("condor_dagman")


def stream_path(ad: Ad, name: str) -> str:
    """Locate its `out` or `err`. That of a spooled job is there once it has been fetched."""
    path = text(ad, f"match_exp_{name}") or text(ad, name)
    remaps = text(ad, "submit_transferoutputremaps")
    if moved := re.search(rf"(?:^|;){re.escape(path)}=((?:\\.|[^;])*)", remaps):
        path = re.sub(r"\\(.)", r"\1", moved[1])
    folder = text(ad, "submit_iwd") or text(ad, "iwd")
    return "" if path in ("", "/dev/null") else os.path.join(folder, path)


def log_paths(ad: Ad) -> tuple[str, str]:
    """Locate its log, and its stderr where that is another file."""
    out, err = stream_path(ad, "out"), stream_path(ad, "err")
    if out.endswith(".lib.out") and is_dagman(text(ad, "cmd")):  # both stay empty
        return out.removesuffix(".lib.out") + ".dagman.out", ""
    return out or err, err if out and err != out else ""


def usage(ad: Ad) -> dict[str, str]:
    """Tell what the job used, against what it asked for."""
    used = {}
    if resident := number(ad, "residentsetsize"):
        asked = number(ad, "requestmemory") or number(ad, "memoryprovisioned")
        used["memory"] = _against(resident / 1024, asked)
    if (disk := number(ad, "diskusage")) and (asked := number(ad, "requestdisk")):
        used["disk"] = _against(disk / 1024, asked / 1024)
    wall = number(ad, "remotewallclocktime")
    if status(ad) in (RUNNING, SUSPENDED) and (since := number(ad, "jobcurrentstartdate")):
        wall = max(0, (number(ad, "servertime") or since) - since)
    if wall or used:
        busy = number(ad, "remoteusercpu") + number(ad, "remotesyscpu")
        used["time"] = short_duration(wall)
        used["cpus"] = f"{busy / max(wall, 1):.1f} of {number(ad, 'requestcpus') or 1}"
    return used


def _against(used_mib: float, asked_mib: float) -> str:
    return short_size(used_mib) + (f" of {short_size(asked_mib)}" if asked_mib else "")


def complaint(output: str) -> str:
    """Put a tool's error into one line, without its warnings and general advice."""
    lines = [line.strip() for line in output.partition("Extra Info:")[0].splitlines()]
    start = next((n for n, line in enumerate(lines) if re.search("ERROR|Error|Failed", line)), 0)
    kept = [line for line in lines[start:] if line and not line.startswith("WARNING")]
    return short_line(" ".join(kept)) or "it gave no reason"
