"""Reading HTCondor's event log, which tells what became of a job that has left the queue."""

import calendar
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from jobterm.backends.condor.ads import Ad

SUBMITTED, STARTED, FAILED_TO_START, EVICTED, TERMINATED = 0, 1, 2, 4, 5
EXCEPTION, ABORTED, HELD, RELEASED = 7, 9, 12, 13
DISCONNECTED, FACTORY_STARTED, FACTORY_ENDED = 24, 35, 36
_ENDS_A_RUN = (FAILED_TO_START, EVICTED, TERMINATED, EXCEPTION, ABORTED, HELD, DISCONNECTED)
MASK = ",".join(
    map(str, (SUBMITTED, STARTED, *_ENDS_A_RUN, RELEASED, FACTORY_STARTED, FACTORY_ENDED))
)
_HEADER = re.compile(
    r"(\d{3}) \((\d+)\.(-?\d+)\.\d+\) "
    r"(?:(\d{4})-)?(\d\d)[-/](\d\d)[ T](\d\d):(\d\d):(\d\d)[.\d]*(Z?)"
)


class Clock(NamedTuple):
    """The submit machine's time. The log is in its local time."""

    now: float = 0.0
    offset: int = 0


class Event(NamedTuple):
    code: int
    job: str  # a cluster's own events have the process -1
    moment: float
    body: str


class Run(NamedTuple):
    start: Event
    ends: list[Event]  # all that follow until it starts again

    def ended_by(self, *codes: int) -> Event | None:
        return next((each for each in self.ends if each.code in codes), None)

    @property
    def host(self) -> str:
        slot = re.search(
            r"SlotName: (?:\S*@)?(\S+)|alias=([\w.-]+)(?![\s\S]*SlotName)", self.start.body
        )
        return slot[1] or slot[2] if slot else ""


class Story(NamedTuple):
    runs: list[Run]
    last: Event


def parse_clock(text: str) -> Clock:
    now, zone = text.split()
    return Clock(float(now), (int(zone[1:3]) * 3600 + int(zone[3:5]) * 60) * int(f"{zone[0]}1"))


def parse_events(text: str, clock: Clock) -> Iterator[Event]:
    """Read the events. One that is still being written has no closing line, and is left out."""
    for block in text.split("\n...\n")[:-1]:
        if header := _HEADER.search(block):
            job = f"{int(header[2])}.{int(header[3])}"
            yield Event(int(header[1]), job, _moment(header, clock), block[header.end() :])


def _moment(header: re.Match[str], clock: Clock) -> float:
    """Read an event's time. Before 8.9 it has no year."""
    rest = tuple(int(each) for each in header.groups()[4:9])
    offset = 0 if header[10] else clock.offset
    year = int(header[4] or time.gmtime(clock.now + offset).tm_year)
    if not header[4] and calendar.timegm((year, *rest)) - offset > clock.now + 86400:
        year -= 1
    return calendar.timegm((year, *rest)) - offset


def stories(text: str, clock: Clock) -> dict[str, Story]:
    found: dict[str, Story] = {}
    for event in parse_events(text, clock):
        anew = event.code == SUBMITTED or event.job not in found
        runs = [] if anew else found[event.job].runs
        if event.code == STARTED:
            runs.append(Run(event, []))
        elif runs and event.code in _ENDS_A_RUN:
            runs[-1].ends.append(event)
        found[event.job] = Story(runs, event)
    return found


def message(event: Event) -> str:
    """Return the reason that a hold, a removal or an exception gives."""
    return event.body.partition("\n")[2].partition("\n")[0].strip()


def as_ad(run: Run, event: Event) -> Ad:
    """Put what an event says of a run's end under the names that a job's ad would use."""
    ad: dict[str, Any] = {"remotewallclocktime": event.moment - run.start.moment}
    if ending := re.search(r"termination \((return value|signal) (\d+)\)", event.body):
        by_signal = ending[1] == "signal"
        ad |= {"exitbysignal": by_signal, "exitsignal" if by_signal else "exitcode": int(ending[2])}
    if codes := re.search(r"Code (\d+) Subcode (-?\d+)", event.body):
        ad |= {"holdreasoncode": int(codes[1]), "holdreasonsubcode": int(codes[2])}
        ad["holdreason"] = message(event)
    if spent := re.search(r"Usr (.*), Sys (.*?)  -  Run Remote", event.body):
        ad |= {"remoteusercpu": _seconds(spent[1]), "remotesyscpu": _seconds(spent[2])}
    return ad | _resources(event.body)


def _seconds(span: str) -> int:
    days, hours, minutes, seconds = map(int, re.findall(r"\d+", span))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _resources(body: str) -> dict[str, Any]:
    """Read the rows of usage, request and allocation. A request left to HTCondor follows usage."""
    ad: dict[str, Any] = {}
    if memory := re.search(r"Memory \(MB\) *: +(\d+) +(\d+) +(\d+)", body):
        used, asked, given = map(int, memory.groups())
        ad |= {
            "residentsetsize": used * 1024,
            "requestmemory": asked if asked > 1 and asked != used else given,
        }
    if cpus := re.search(r"Cpus *: +(?:[\d.]+ +)?(\d+) +\d+", body):
        ad["requestcpus"] = int(cpus[1])
    return ad
