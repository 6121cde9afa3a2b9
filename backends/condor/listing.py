"""Asking HTCondor about jobs, and what its queue, history and event logs mean for each."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends.condor import ads, events, spool, states
from jobterm.backends.condor.ads import Ad, number, text
from jobterm.backends.condor.foreign_jobs import as_jobs, is_bookkeeping
from jobterm.backends.condor.layout import OPEN, is_spooled, is_transferred, packaged, schedd_of
from jobterm.backends.condor.syntax import selections
from jobterm.backends.scheduler.layout import batch_folder, batch_key, by_folder
from jobterm.backends.scheduler.listing import Listing, Live, Report
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.scheduler.starter import first_attempt
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import ACTIVE, Job, Site
from jobterm.core.observation import Observation

_DYING = 900  # a removed job stays in the queue while it dies, and for ever if its machine is gone
_GATE_PATIENCE = 120
_STUCK = -1  # as a gate's status
_GATE_TROUBLE = {
    ads.HELD: "the job that keeps its batch in order is held: `condor_release {}` lets it go on",
    _STUCK: "the pool does not start the job that keeps its batch in order; "
    'set `gate_universe = "local"` in the config, and then `condor_rm {}`',
}
_STATUSES = ("", "Idle", "Running", "Removed", "Completed", "Held", "Transferring", "Suspended")


def poll_script(jobs: Sequence[Job], *, history: bool, recent: bool) -> str:
    """Write the shell that prints the queues of the jobs' schedds.

    It fails if the default schedd does not answer. The jobs of any other are just not seen.
    """
    schedds = " ".join(map(quote, sorted({schedd_of(job) for job in jobs} - {""})))
    fetch = spool.fetch_script(jobs) if history else ""
    recent = recent or bool(fetch)  # no event log tells of those that were removed
    return _script(
        f"{fetch}own_queue\n{'recent_history' if recent else ''}\nother_queues {schedds}"
    )


def lookup_script(scheduler_id: str, job: Job | None) -> str:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", scheduler_id):
        raise BadInput(f"{scheduler_id!r} is not an HTCondor job id, such as 12 or 12.0.")
    if job is None:
        return _script(f"look_up {scheduler_id}")
    return _script(
        f"schedd={quote(schedd_of(job))}; look_up {scheduler_id}; analyse {scheduler_id}"
    )


def _script(lines: str) -> str:
    return f"attributes={ads.ATTRIBUTES}\n{shell_file('poll', __file__)}{lines}"


def started_jobs(jobs: Sequence[Job]) -> tuple[str, str]:
    """Read the event logs, which also tell of starts on a machine that shares no files."""
    lines = (
        f"{folder}\t{job.attempt.scheduler_id}\t{job.attempt.token}\t{first_attempt(job)}\t"
        f"{'' if job.spec.script else job.run_dir}\t{'spooled' * is_spooled(job)}\n"
        for folder, members in by_folder(jobs).items()
        for job in members
    )
    return f'LC_ALL=C awk -v mark="$mark" {quote(packaged("poll.awk"))}', "".join(lines)


class CondorListing(Listing):
    requeued = Observation("failed", "HTCondor lost it, and queued it again", cause="node")

    def __init__(self, sections: Sections, site: Site) -> None:
        clock = events.parse_clock(sections["clock"])
        self.now, self._site, self._sections = clock.now, site, sections
        self.schedd = sections["schedd"].strip()  # the default one
        self._history = ads.by_id(sections.get("history", ""))  # that one's
        self.queues: dict[str, dict[str, Ad]] = {}  # by schedd, for those that answered
        self._stories: dict[str, dict[str, events.Story]] = {}  # by folder, then id
        self._reasons: dict[str, dict[str, str]] = {}  # the gate's, likewise
        for title, body in sections.items():
            kind, _, subject = title.partition(" ")
            if kind == "queue":
                self.queues[subject] = ads.by_id(body)
            elif kind == "events":
                self._stories[subject] = events.stories(body, clock)
            elif kind == "reasons":
                self._reasons[subject] = dict(row.partition("\t")[::2] for row in body.split("\n"))

    def out_of_reach(self, job: Job) -> str:
        answered = (schedd_of(job) or self.schedd) in self.queues
        return "" if answered else f"its schedd {schedd_of(job)} does not answer"

    def record(self, job: Job) -> Ad | None:
        """Find the job's entry in the queue, unless its id has since been given to another job."""
        return _own(job, self.queues.get(schedd_of(job) or self.schedd, {}))

    def live(self, job: Job) -> Live | None:
        ad = self.record(job)
        if ad is None or ads.status(ad) in (ads.COMPLETED, ads.REMOVED):
            return None
        return Live(states.sighting(ad, job.ref).state, ad)

    def report(self, job: Job, begun: int) -> Report | None:
        key, stories = job.attempt.scheduler_id, self._stories.get(batch_folder(job), {})
        story, ad, past = stories.get(key), self.record(job), _own(job, self._history)
        runs = story.runs if story else []
        word: Observation | None = None
        if ad:
            if (word := self._in_queue(job, ad, runs, begun)) is None:
                return None
        elif story and story.last.code in (events.ABORTED, events.TERMINATED):
            word = _run(job, events.Run(story.last, [story.last]))
        elif past:
            word = states.sighting(past, job.ref)
        if word and word.state not in ACTIVE:  # an ad tells of all the job's runs together
            word = word._replace(started=None, host="", usage={})
        if word and (job.spec.script or is_spooled(job)) and (known := ad or past):
            log, stderr = ads.log_paths(known)
            word = word._replace(log=log, stderr=stderr)
        away = is_transferred(job)
        report = Report(
            word,
            [_run(job, each) for each in runs],
            counted=True,
            must_agree=away,  # its results must be home too
            log_prefix=f"{job.run_dir}/log-" if away else "",
        )
        if word or story or not (factory := stories.get(key.partition(".")[0] + ".-1")):
            return report
        presumed = Observation(job.state, "HTCondor has not materialized it yet")
        if factory.last.code == events.FACTORY_ENDED:
            presumed = Observation(
                "cancelled", "its cluster was removed before it was materialized"
            )
        return report._replace(lag=0, presumed=presumed)

    def _in_queue(
        self, job: Job, ad: Ad, runs: Sequence[events.Run], begun: int
    ) -> Observation | None:
        seen, since = states.sighting(ad, job.ref), number(ad, "enteredcurrentstatus")
        last = runs[-1] if runs and begun <= len(runs) else None
        # A job is still listed as running for a moment after it has terminated.
        goes_on = last and all(each.code == events.TERMINATED for each in last.ends)
        if is_spooled(job) and spool.is_unfetched(ad):
            said = self._sections.get(f"fetch {batch_folder(job)}", "")
            trouble = f"; the last try failed: {ads.complaint(said)}" if said.strip() else ""
            return seen._replace(
                state="running", reason=spool.FETCHING + trouble, ended=None, exit_code=None
            )
        if is_spooled(job) and number(ad, "holdreasoncode") == ads.SPOOLING:
            return Observation("queued", states.hold_words(ad))
        if ads.status(ad) in (ads.COMPLETED, ads.REMOVED):
            dying = ads.status(ad) == ads.REMOVED and last and not last.ends
            return Observation("running") if dying and self.now - since < _DYING else seen
        if seen.state in ACTIVE:
            if goes_on or begun > len(runs):
                return Observation(seen.state, seen.reason)
            if not runs and number(ad, "numjobstarts"):
                return seen
            return Observation("queued", f"starting on {seen.host or 'a machine'}")
        if (
            last
            and goes_on
            and len(runs) > number(ad, "numjobstarts")
            and last.start.moment >= since
        ):
            return None  # it started between the reading of the queue and that of the log
        if seen.state == "queued" and ad.get("jobtermopen") is False:
            reasons = self._reasons.get(batch_folder(job), {})
            return seen._replace(
                reason=reasons.get(job.attempt.scheduler_id, "waiting for its turn")
            )
        if seen.state == "queued" and job.spec.lock and states.is_at_concurrency_limit(ad):
            return seen._replace(reason=f"waiting for the lock {job.spec.lock}")
        return seen

    def mind_gates(
        self, session: Session, jobs: Sequence[Job], seen: Mapping[int, Observation]
    ) -> dict[int, Observation]:
        """Start a gate again that was removed, and explain the jobs behind one that is held."""
        gates: dict[str, dict[int, str]] = {}  # their ids, by batch and then by status
        for queue in self.queues.values():
            for key, ad in queue.items():
                if "jobtermgate" in ad:
                    is_old = self.now - number(ad, "enteredcurrentstatus") > _GATE_PATIENCE
                    status = _STUCK if ads.status(ad) == ads.IDLE and is_old else ads.status(ad)
                    gates.setdefault(ad["jobtermgate"], {})[status] = key
        explained, unguarded = {}, []
        for job in jobs:
            is_closed = (self.record(job) or {}).get("jobtermopen") is False
            if is_closed and job.id in seen and seen[job.id].state == "queued":
                gate = gates.get(batch_key(job), {})
                if ads.IDLE in gate or ads.RUNNING in gate:
                    continue
                if trouble := gate.keys() & _GATE_TROUBLE.keys():
                    reason = _GATE_TROUBLE[max(trouble)].format(gate[max(trouble)])
                    explained[job.id] = seen[job.id]._replace(reason=reason)
                else:
                    unguarded.append(job)
        if script := "".join(_revival(*batch) for batch in by_folder(unguarded).items()):
            with contextlib.suppress(ActionFailed):  # the next poll tries again
                session.ask(script, "start the gate")
        return explained

    def foreign_jobs(self, own: Sequence[Job]) -> list[Job]:
        known = self._history | self.queues[self.schedd]
        for job in own:
            if schedd_of(job) == self.schedd and (self.record(job) or _own(job, self._history)):
                known.pop(job.attempt.scheduler_id, None)
        return as_jobs(self._site, {k: ad for k, ad in known.items() if not is_bookkeeping(ad)})

    def find(self, scheduler_id: str) -> list[Job]:
        return as_jobs(self._site, self._history | self.queues[self.schedd])

    def details(self, job: Job) -> Mapping[str, str]:
        if (ad := self.record(job) or _own(job, self._history)) is None:
            return {}
        status = ads.status(ad)
        used = ads.usage(ad) if number(ad, "numjobstarts") and not job.attempt.usage else {}
        return {
            "HTCondor state": _STATUSES[status] if status < len(_STATUSES) else str(status),
            "why it waits": states.analysis(self._sections["analysis"]),
            "hold reason": text(ad, "holdreason") if status == ads.HELD else "",
            "removed because": text(ad, "removereason"),
            "machine": ads.host(ad),
            "starts": str(number(ad, "numjobstarts") or ""),
            "priority": str(number(ad, "jobprio") or ""),
            **{f"{name} used": amount for name, amount in used.items()},
            "schedd": schedd_of(job),
            "HTCondor's events": f"{batch_folder(job)}/events" if job.id else "",
        }


def _revival(folder: str, jobs: Sequence[Job]) -> str:
    """Start a gate. With no plan, an edit that was cut short closed jobs that wait for nothing."""
    chosen = selections(job.attempt.scheduler_id for job in jobs)
    opening = "; ".join(f"ask condor_qedit -constraint {quote(ids)} {OPEN} true" for ids in chosen)
    return f"(enter {quote(folder)}; if [ -f plan ]; then start_gate; else {opening}; fi)\n"


def _own(job: Job, found: Mapping[str, Ad]) -> Ad | None:
    ad = found.get(job.attempt.scheduler_id)
    return None if ad and job.id and ad.get("jobtermpart") != job.attempt.handle.get("part") else ad


def _run(job: Job, run: events.Run) -> Observation:
    """Tell how a run ended by the event log, or that it goes on."""
    first = run.ends[0] if run.ends else None
    if first is None:
        seen = Observation("running")
    elif first.code == events.TERMINATED or "exitbysignal" in events.as_ad(run, first):
        # A submit file can name another exit code than 0 as its success.
        success = {"jobsuccessexitcode": int(job.attempt.handle.get("success", 0))}
        seen = states.exit_of({**events.as_ad(run, first), **success})
    elif hold := run.ended_by(events.HELD):
        seen = Observation("failed", f"held: {states.hold_words(events.as_ad(run, hold))}")
    elif removed := run.ended_by(events.ABORTED):
        seen = states.removal(events.message(removed))
    elif first.code == events.EVICTED:
        seen = Observation("failed", "HTCondor took its machine away", cause="preempted")
    else:
        seen = Observation("failed", f"its machine failed: {events.message(first)}", cause="node")
    counted = run.ended_by(events.TERMINATED, events.EVICTED)
    usage = ads.usage(events.as_ad(run, counted)) if counted else {}
    ended = first.moment if first else None
    return seen._replace(started=run.start.moment, ended=ended, host=run.host, usage=usage)
