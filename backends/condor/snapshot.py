"""One look at the queue, the recent history and the jobs' own files, in one round trip."""

import os
from collections.abc import Mapping, Sequence
from shlex import quote
from typing import NamedTuple

from jobterm.backends.condor import ads, events
from jobterm.backends.condor.ads import Ad
from jobterm.backends.condor.events import Clock, Story
from jobterm.backends.condor.layout import packaged, schedd_of
from jobterm.backends.condor.remote import ask
from jobterm.backends.scheduler.layout import batch_folder, by_folder
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.scheduler.starter import first_attempt
from jobterm.backends.script.status import Status, parse_status
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job

# Unbounded, condor_history reads every job that the schedd remembers. A poll can do without it.
_HISTORY = f"""section history
recent=$(patience=${{patience:+timeout 15}}; ask condor_history "$me" -match 500 -scanlimit 10000 \\
  -since "EnteredCurrentStatus < $(($(date +%s) - 86400))" -json -attributes $attributes \\
  2>/dev/null) && printf '%s\\n' "$recent"
"""  # noqa: F541


class Snapshot(NamedTuple):
    clock: Clock
    schedd: str  # the default one
    queues: Mapping[str, Mapping[str, Ad]]  # by schedd, for those that answered
    history: Mapping[str, Ad]  # the default schedd's
    stories: Mapping[str, Mapping[str, Story]]  # by folder, then id
    reasons: Mapping[str, Mapping[str, str]]  # the gate's, likewise
    statuses: Mapping[str, Mapping[int, Status]]  # by token, then attempt

    def queue_of(self, job: Job) -> Mapping[str, Ad] | None:
        return self.queues.get(schedd_of(job) or self.schedd)

    def ad_of(self, job: Job) -> Ad | None:
        """The job's entry in the queue, unless its id has since been given to another job."""
        return _own(job, (self.queue_of(job) or {}).get(job.attempt.scheduler_id))

    def past_ad_of(self, job: Job) -> Ad | None:
        return _own(job, self.history.get(job.attempt.scheduler_id))

    def story_of(self, job: Job, scheduler_id: str = "") -> Story | None:
        return self.stories.get(batch_folder(job), {}).get(scheduler_id or job.attempt.scheduler_id)


def _own(job: Job, ad: Ad | None) -> Ad | None:
    if ad is None or not job.id:
        return ad
    return ad if ad.get("jobtermpart") == job.attempt.handle.get("part") else None


def look(transport: Transport, jobs: Sequence[Job], *, history: bool = False) -> Snapshot:
    """Raises if the default schedd does not answer. The jobs of any other are just not seen."""
    folders = by_folder(job for job in jobs if job.id and job.attempt.scheduler_id)
    schedds = sorted({schedd_of(job) for job in jobs} - {""})
    script = f"""attributes={ads.ATTRIBUTES}
section clock; date '+%s %z'
section schedd; echo "$default_schedd"
section "queue $default_schedd"; queue "$me" -json -attributes $attributes || exit 1
{_HISTORY if history else ""}for schedd in {" ".join(map(quote, schedds))}; do
  [ "$schedd" != "$default_schedd" ] || continue
  found=$(queue "$me" -json -attributes $attributes) || continue
  section "queue $schedd"; printf '%s\\n' "$found"
done
LC_ALL=C awk -v mark="$mark" {quote(packaged("poll.awk"))} || exit 1"""
    sections = ask(transport, script, "read HTCondor's queue", data=_listing(folders))
    return _parsed(sections, list(folders))


def _listing(folders: Mapping[str, Sequence[Job]]) -> bytes:
    return os.fsencode(
        "".join(
            f"{number}\t{folder}\t{job.attempt.scheduler_id}\t{job.attempt.token}\t"
            f"{first_attempt(job)}\t{'' if job.spec.script else job.run_dir}\n"
            for number, (folder, jobs) in enumerate(folders.items())
            for job in jobs
        )
    )


def _parsed(sections: Sections, folders: Sequence[str]) -> Snapshot:
    clock = events.parse_clock(sections["clock"])
    queues, stories, reasons = {}, {}, {}
    statuses: dict[str, dict[int, Status]] = {}
    for title, body in sections.items():
        kind, _, subject = title.partition(" ")
        if kind == "queue":
            queues[subject] = ads.by_id(body)
        elif kind == "events":
            stories[folders[int(subject)]] = events.stories(body, clock)
        elif kind == "reasons":
            rows = (line.partition("\t") for line in body.split("\n"))
            reasons[folders[int(subject)]] = {key: reason for key, _, reason in rows}
        elif kind == "status":
            token, number = subject.split()
            statuses.setdefault(token, {})[int(number)] = parse_status(body)
    history = ads.by_id(sections.get("history", ""))
    return Snapshot(clock, sections["schedd"].strip(), queues, history, stories, reasons, statuses)
