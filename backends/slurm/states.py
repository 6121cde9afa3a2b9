"""Slurm's states, in jobterm's words."""

import re

from jobterm.backends.scheduler.verdicts import TIMED_OUT
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.reasons import why_pending
from jobterm.backends.slurm.records import Record
from jobterm.core.job import ENDED, Cause, State
from jobterm.core.observation import Observation
from jobterm.core.units import short_duration, short_size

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


def state_of(record: Record) -> State:
    if record.state in _STATES:
        state = _STATES[record.state][0]
        held = record.reason in _HOLDS or re.search(r"(?i)[ _]held$", record.reason)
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
    """Slurm's own word on a job."""
    state, said = state_of(record), verdict(record.state)
    if state == "held":
        reason = _HOLDS.get(record.reason) or said.reason or record.reason.replace("_", " ")
        by_user = record.reason == "JobHeldUser"
        return Observation(state, reason, holder="user" if by_user else "scheduler")
    if state == "queued":
        return Observation(state, said.reason or why_pending(record, now))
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
        usage=usage(record) if over and ran else {},
    )


def _has_code(record: Record) -> bool:
    """Slurm writes 0:0 for a job that it killed, and 0:125 when memory ran out."""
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
