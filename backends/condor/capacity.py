"""What is free on each machine of the pool."""

from collections import Counter
from collections.abc import Sequence

from jobterm.backends.base import Capacity
from jobterm.backends.condor import ads
from jobterm.backends.condor.ads import Ad, number, text
from jobterm.backends.scheduler.session import Session
from jobterm.core.units import short_size

_ATTRIBUTES = "Machine,State,Cpus,Memory,GPUs,AssignedGPUs,GPUs_DeviceName,CUDADeviceName"
# Cards that differ within a machine are described one by one, in attributes named after them.
_CARDS = 'join("|", evalInEachContext(strcat(Id, "=", DeviceName), AvailableGPUs))'
_CLOSED = ("Owner", "Drained")
CLOSED = "not taking jobs"


def capacity(session: Session) -> list[Capacity]:
    script = f"""section slots; ask condor_status -json -attributes {_ATTRIBUTES} || exit 1
section cards; ask condor_status -constraint 'GPUs > 0' -af:t Machine '{_CARDS}' 2>/dev/null"""
    sections = session.ask(script, "read HTCondor's pool")
    return offers(ads.parse_ads(sections["slots"]), sections["cards"])


def offers(slots: Sequence[Ad], cards: str) -> list[Capacity]:
    """Sum slots by machine and kind of GPU. A partitionable slot states what is left of it."""
    described: dict[str, dict[str, str]] = {}
    for machine, _, listed in (line.partition("\t") for line in cards.splitlines()):
        pairs = (each.partition("=") for each in listed.split("|") if "=" in each)
        described.setdefault(machine, {}).update((card, kind) for card, _, kind in pairs)
    machines: dict[str, list[Ad]] = {}
    for slot in slots:
        machines.setdefault(text(slot, "machine"), []).append(slot)
    return [
        offer
        for name in sorted(machines)
        for offer in _machine(name, machines[name], described.get(name, {}))
    ]


def _machine(name: str, slots: Sequence[Ad], kinds: dict[str, str]) -> list[Capacity]:
    free = [slot for slot in slots if text(slot, "state") in ("Unclaimed", "Backfill")]
    taken = {card for slot in slots if slot not in free for card in _cards(slot)}
    total, idle = Counter(kinds.values()), Counter(k for c, k in kinds.items() if c not in taken)
    if not kinds:
        kind = next(
            (k for s in slots if (k := text(s, "gpus_devicename") or text(s, "cudadevicename"))), ""
        )
        total[kind], idle[kind] = _sum(slots, "gpus"), _sum(free, "gpus")
    closed = [state for state in _CLOSED if any(text(slot, "state") == state for slot in slots)]
    note = f"{short_size(_sum(free, 'memory'))} memory free"
    note = CLOSED if closed and not free else note
    cpus = [(_sum(free, "cpus"), _sum(slots, "cpus"), note)] + [(0, 0, "")] * len(total)
    return [
        Capacity(name, kind, idle[kind], total[kind], *rest)
        for kind, rest in zip(sorted(total), cpus, strict=False)
    ]


def _cards(slot: Ad) -> list[str]:
    return [each.strip() for each in text(slot, "assignedgpus").split(",")]


def _sum(slots: Sequence[Ad], name: str) -> int:
    return sum(number(slot, name) for slot in slots)
