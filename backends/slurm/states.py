"""Slurm's states and reasons, in jobterm's words."""

import re

from jobterm.backends.scheduler.listing import TIMED_OUT
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.records import Record
from jobterm.core.job import ENDED, Cause, State
from jobterm.core.observation import EXPECTED_START, Observation
from jobterm.core.units import short_duration, short_moment, short_size

_STATES: dict[str, tuple[State, Cause, str]] = {
    "PENDING": ("queued", "", ""),
    "REQUEUED": ("queued", "", ""),
    "REQUEUE_FED": ("queued", "", ""),
    "EXPEDITING": ("queued", "", ""),
    "CONFIGURING": ("queued", "", "its nodes are starting up"),
    "POWER_UP_NODE": ("queued", "", "its nodes are starting up"),
    "REQUEUE_HOLD": ("held", "", "requeued and held"),
    "SPECIAL_EXIT": ("held", "", "requeued and held, because of its exit code"),
    "RESV_DEL_HOLD": ("held", "", "its reservation was deleted"),
    "RUNNING": ("running", "", ""),
    "COMPLETING": ("running", "", ""),
    "SIGNALING": ("running", "", ""),
    "STAGE_OUT": ("running", "", ""),
    "RESIZING": ("running", "", ""),
    "SUSPENDED": ("paused", "", "suspended by Slurm"),
    "STOPPED": ("paused", "", "paused; its time limit keeps running"),
    "COMPLETED": ("done", "", ""),
    "FAILED": ("failed", "", ""),
    "CANCELLED": ("cancelled", "", ""),
    "TIMEOUT": ("failed", "timeout", TIMED_OUT.reason),
    "DEADLINE": ("failed", "", "it could not finish before its deadline"),
    "OUT_OF_MEMORY": ("failed", "", "out of memory: ask for more with --memory"),
    "NODE_FAIL": ("failed", "node", "its node failed"),
    "BOOT_FAIL": ("failed", "node", "its node failed to boot"),
    "LAUNCH_FAILED": ("failed", "node", "its node failed to start it"),
    "PREEMPTED": ("failed", "preempted", "preempted by a job of higher priority"),
    "REVOKED": ("lost", "", "another cluster of the federation took it"),
}
_HOLDS = {
    "JobHeldUser": "held by you",
    "JobHeldAdmin": "held by an administrator",
    "JobHoldMaxRequeue": "held after being requeued too often",
    "ReservationDeleted": "its reservation was deleted",
    "DependencyNeverSatisfied": "a job that it depends on did not succeed",
}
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


def state_of(record: Record) -> State:
    if record.state in _STATES:
        state = _STATES[record.state][0]
        held = record.reason in _HOLDS or record.reason.lower().endswith((" held", "_held"))
        return "held" if state == "queued" and held else state
    # A state that is newer than this table is never taken for a success.
    if not record.in_queue and record.ended:
        return "failed"
    return "running" if record.nodes else "queued"


def is_over(record: Record) -> bool:
    return state_of(record) in ENDED


def verdict(slurm_state: str) -> Observation:
    state, cause, reason = _STATES.get(slurm_state, ("failed", "", f"Slurm says {slurm_state}"))
    return Observation(state, reason, cause=cause)


def sighting(record: Record, now: float) -> Observation:
    """Put Slurm's own word on a job into jobterm's."""
    state, said = state_of(record), verdict(record.state)
    if state == "held":
        reason = _HOLDS.get(record.reason) or said.reason or record.reason.replace("_", " ")
        by_user = record.reason == "JobHeldUser"
        return Observation(state, reason, holder="user" if by_user else "scheduler")
    if state == "queued":
        return Observation(state, said.reason or _why_pending(record, now))
    # A job cancelled in the queue has a start time, but never had a node.
    ran, over = bool(record.nodes), state in ENDED
    dropped = state == "cancelled" and record.reason == "DependencyNeverSatisfied"
    return Observation(
        state,
        _HOLDS[record.reason] if dropped else said.reason,
        cause=said.cause,
        exit_code=record.exit_code if over and ran and _has_code(record) else None,
        started=record.started if ran else None,
        ended=record.ended if over else None,
        host=fields.first_host(record.nodes),
        handle={"ran_in": record.partition} if ran else {},
        usage=usage(record) if over and ran else {},
    )


def _has_code(record: Record) -> bool:
    """Tell whether the exit code is the job's own. For one that it kills, Slurm makes one up."""
    return record.state in ("COMPLETED", "FAILED")


def usage(record: Record) -> dict[str, str]:
    used = {}
    if record.elapsed is not None:
        limit = f" of {short_duration(record.limit)}" if record.limit else ""
        used["time"] = short_duration(record.elapsed) + limit
    if record.peak_memory:
        tres = fields.tres(record.tres)
        nodes = fields.whole(tres.get("node", "")) or 1
        asked = fields.memory(tres.get("mem", ""))
        limit = f" of {short_size(asked / nodes)}" if asked else ""
        used["memory"] = short_size(record.peak_memory) + limit
    return used


def _why_pending(record: Record, now: float) -> str:
    words = _dependency(record) if record.reason == "Dependency" else plain_reason(record.reason)
    if record.restarts and record.reason in ("BeginTime", ""):
        words = "requeued; Slurm pauses before a restart"
    if record.started and now < record.started < now + 300 * 86400:  # a year ahead means "no idea"
        words += EXPECTED_START + short_moment(record.started, now)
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
