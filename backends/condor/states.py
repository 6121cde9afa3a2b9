"""HTCondor's states and reasons, in plain words."""

import re
import signal

from jobterm.backends.condor import ads
from jobterm.backends.condor.ads import Ad, number, text
from jobterm.backends.condor.gate import BY_A_PERSON
from jobterm.backends.condor.layout import TIME
from jobterm.backends.scheduler.listing import DROPPED, TIMED_OUT
from jobterm.core.job import State
from jobterm.core.observation import Observation
from jobterm.core.text import one_line
from jobterm.core.units import short_size

_GATES_MARK = "jobterm: a job that it needs did not succeed"  # what `sh/gate.sh` removes one with
UNMATCHED = "waiting for a free machine that matches it"
_STATES: dict[int, State] = {
    ads.RUNNING: "running",
    ads.TRANSFERRING: "running",
    ads.SUSPENDED: "paused",
}
_BY_THE_USER = (1, 15)
_POLICIES = (3, 21, 26, 34)
_HOLDS = {
    3: "its own hold condition came true",
    4: "its credentials are not valid",
    5: "one of its policy expressions is undefined",
    6: "its program cannot be started",
    **dict.fromkeys((7, 9), "its output file cannot be written"),
    **dict.fromkeys((8, 10), "its input file cannot be read"),
    12: "its results could not be brought back",
    13: "its input files could not be sent",
    14: "its folder cannot be entered (`jobterm doctor --remote` may know why)",
    16: "its input files are still being spooled",
    20: "it missed its start time",
    21: "its machine stopped it",
    22: "its event log cannot be written",
    26: "the pool's policy stopped it",
    32: "its input files are too large",
    33: "its results are too large",
    34: "over its resource request",
    **dict.fromkeys((35, 45), "its container cannot be started"),
    **dict.fromkeys((46, 47), "over its time limit"),
}


def sighting(ad: Ad, ref: str) -> Observation:
    """Put an ad's word on a job into jobterm's. `ref` is what the user calls the job."""
    status = ads.status(ad)
    started = number(ad, "jobcurrentstartdate") or None
    if status == ads.HELD:
        return hold(ad, ref)
    if status in (ads.IDLE, ads.BLOCKED):
        return Observation("queued", _idle(ad))
    if status not in (ads.COMPLETED, ads.REMOVED):
        unknown = "" if status in _STATES else f"HTCondor's state {status} is new to jobterm"
        state = _STATES.get(status, "running")
        reason = "suspended" if state == "paused" else unknown
        return Observation(state, reason, started=started, host=ads.host(ad))
    seen = exit_of(ad) if status == ads.COMPLETED else removal(text(ad, "removereason"))
    ended = number(ad, "completiondate") or number(ad, "enteredcurrentstatus") or None
    return seen._replace(started=started, ended=ended, host=ads.host(ad), usage=ads.usage(ad))


def is_at_concurrency_limit(ad: Ad) -> bool:
    return "concurrency limit" in text(ad, "lastrejmatchreason")


def _idle(ad: Ad) -> str:
    rejection = one_line(text(ad, "lastrejmatchreason").strip())
    if is_at_concurrency_limit(ad):
        return "waiting for a lock or another concurrency limit"
    if rejection.startswith("no match"):
        return UNMATCHED
    if "preempt" in rejection.lower() or "insufficient priority" in rejection.lower():
        return "waiting for a machine: those that match it are busy"
    if "quota" in rejection.lower() or "submitter limit" in rejection.lower():
        return "waiting: you or your group have used your share of the pool"
    return f"waiting for a machine: {rejection}" if rejection else "waiting for a machine"


def exit_of(ad: Ad) -> Observation:
    """Judge a job that has exited, which need not mean that it succeeded."""
    if ad.get("exitbysignal"):
        killer = number(ad, "exitsignal")
        name = next((each.name for each in signal.Signals if each == killer), f"signal {killer}")
        return Observation("failed", f"killed by {name}", exit_code=128 + killer)
    if not isinstance(code := ad.get("exitcode"), int):
        return Observation("lost", "HTCondor says that it ended, but not how")
    succeeded = code == number(ad, "jobsuccessexitcode")
    return Observation("done" if succeeded else "failed", exit_code=code)


def removal(reason: str) -> Observation:
    if _GATES_MARK in reason:
        return DROPPED
    if TIME in reason:
        return TIMED_OUT
    if not reason or "via condor_rm" in reason:
        return Observation("cancelled", "removed with condor_rm")
    state: State = "cancelled" if re.search(BY_A_PERSON, reason) else "failed"
    return Observation(state, f"removed: {one_line(reason)}")


def hold(ad: Ad, ref: str) -> Observation:
    if number(ad, "holdreasoncode") in _BY_THE_USER:
        by_hand = re.match(r"via condor_hold|submitted on hold|$", text(ad, "holdreason"))
        said = "" if by_hand else f": {one_line(text(ad, 'holdreason'))}"
        return Observation("held", f"held by you{said}", holder="user")
    fix = f"; `jobterm resume {ref} --memory SIZE` runs it with more" if is_over_memory(ad) else ""
    return Observation("held", hold_words(ad) + fix, holder="scheduler")


def is_over_memory(ad: Ad) -> bool:
    """Tell a hold for memory. Each site words its own policy, so the code is not enough."""
    code, said = number(ad, "holdreasoncode"), text(ad, "holdreason").lower()
    if code not in _POLICIES:
        return False
    by_code = number(ad, "holdreasonsubcode") == 102 or (code == 34 and "disk" not in said)
    return by_code or bool(re.search("memory|residentsetsize", said))


def hold_words(ad: Ad) -> str:
    code, said = number(ad, "holdreasoncode"), one_line(text(ad, "holdreason"))
    if is_over_memory(ad):
        asked = number(ad, "requestmemory") or number(ad, "memoryprovisioned")
        return "over its memory request" + (f" of {short_size(asked)}" if asked else "")
    if code in _POLICIES and re.search(r"(?i)disk.*(exceed|more than|over)|exceed.*disk", said):
        return "over its disk request; raise `request_disk` in `condor`, then release it"
    detail = re.sub(r"^.*Details: |^Error from \S+: ", "", said)
    return ": ".join(filter(None, (_HOLDS.get(code), detail))) or "held by HTCondor"


def analysis(report: str) -> str:
    """Put the report of `condor_q -better-analyze` into one sentence."""

    def count(words: str) -> int:
        said = re.search(rf"(\d+) (?:slots? )?(?:{words})", report)
        return int(said[1]) if said else 0

    steps = dict(re.findall(r"(?m)^\[(\d+)\] +\d+ +(.*)$", report))
    unmatched = re.findall(r"(?m)^\[\d+\] +0 +(.*)$", report)
    if count("are able to run|match and are willing to run"):
        return "a machine can run it, so it should start at the next negotiation"
    if count("match and are already running|match but are serving|would match if drained"):
        return "the machines that match it are busy"
    if plain := [each for each in unmatched if not re.search(r"\[\d+\]", each)]:
        return "no machine meets " + ", nor ".join(_with_values(each, report) for each in plain)
    if unmatched:
        both = re.sub(r"\[(\d+)\]", lambda m: f"({steps.get(m[1], m[0])})", unmatched[0])
        return f"no machine meets all of {_with_values(both, report)}"
    if count("reject your job because"):
        return "the machines that it fits refuse it by their own policy"
    return "no machine is free for it" if report.strip() else ""


def _with_values(condition: str, report: str) -> str:
    defined = re.findall(r"(?m)^ +(\w+) = (.*)$", report)
    values = [
        f"{name} = {value}" for name, value in defined if re.search(rf"\b{name}\b", condition)
    ]
    return condition.strip() + (f" ({', '.join(values)})" if values else "")
