"""Why a job is pending, in plain words."""

import re

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.records import Record
from jobterm.core.units import short_moment

_REASONS = {
    "": "waiting for the scheduler",
    "SchedDefer": "waiting for the scheduler",
    "Priority": "jobs of higher priority are ahead",
    "Resources": "next in line, waiting for free resources",
    "BeginTime": "its start time has not come",
    "JobArrayTaskLimit": "its array already runs as many tasks as it may",
    "PartitionDown": "its partition is down",
    "PartitionInactive": "its partition is inactive",
    "PartitionTimeLimit": "it asks for more time than its partition allows: lower --time",
    "PartitionNodeLimit": "it asks for more nodes than its partition allows",
    "PartitionConfig": "it asks for more than its partition has",
    "BadConstraints": "no node meets its constraints",
    "Constraints": "the nodes that meet its constraints are busy",
    "MaxMemPerLimit": "it asks for more memory than its partition allows: lower --memory",
    "MaxPoweredUpNodes": "the cluster may not power up more nodes",
    "NodeDown": "a node that it needs is down",
    "Reservation": "its reservation is not available yet",
    "ReservationInvalid": "its reservation cannot be used",
    "Licenses": "waiting for a licence",
    "Cleaning": "its last run is still being cleaned up",
    "Prolog": "its node is being prepared",
    "InvalidAccount": "its account is not valid",
    "InvalidQOS": "its QOS is not valid",
    "AccountNotAllowed": "its account may not use this partition",
    "QOSNotAllowed": "its QOS may not use this partition",
}
_LIMITED = (
    ("Minutes", "compute time"),
    ("RunMins", "compute time"),
    ("GRES", "GPUs"),
    ("Cpu", "CPUs"),
    ("Mem", "memory"),
    ("Node", "nodes"),
    ("Wall", "time"),
    ("Billing", "billing"),
    ("Jobs", "jobs"),
)


def why_pending(record: Record, now: float) -> str:
    words = _dependency(record) if record.reason == "Dependency" else plain_reason(record.reason)
    if record.restarts and record.reason in ("BeginTime", ""):
        words = "requeued; Slurm pauses before a restart"
    if record.started and now < record.started < now + 300 * 86400:  # a year ahead means "no idea"
        words += f"; expected to start {short_moment(record.started, now)}"
    return words


def _dependency(record: Record) -> str:
    ids = [each for _, each in fields.dependencies(record.dependency) if each]
    if not ids:
        return "waiting for a job of the same name"
    return "after " + ", ".join(f"slurm:{each}" for each in ids[:3]) + ", ..." * (len(ids) > 3)


def plain_reason(reason: str) -> str:
    if reason in _REASONS:
        return _REASONS[reason]
    if reason.startswith(("ReqNodeNotAvail", "Nodes required for job")):
        if "maintenance" in reason:
            return "it would not end before the next maintenance: a shorter --time may start it"
        return "the nodes that it needs are down, drained or reserved"
    if re.match(r"(QOS|Assoc)\w*(Max|Grp|Min|Limit)|Max\w+Per[AU]", reason):
        what = next((words for key, words in _LIMITED if key.lower() in reason.lower()), "usage")
        if "QOSMin" in reason:
            return f"it asks for less than its QOS's minimum of {what} ({reason})"
        if "PerJob" in reason or "PerNode" in reason:
            return f"it asks for more than one job's limit on {what} ({reason})"
        owner = "your group is" if "Grp" in reason or "PerA" in reason else "you are"
        return f"{owner} at the limit on {what} ({reason})"
    return f"Slurm says {reason}"
