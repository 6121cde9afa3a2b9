"""What the reports of a job's hosts come to, and what its ranks must be told."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.hosts.calls import Part, Report, parts_of, seconds
from jobterm.backends.script.status import number, outcome, rank_failure, sighting, still_running
from jobterm.core.job import ENDED, Job
from jobterm.core.observation import Observation


class Verdict(NamedTuple):
    seen: Observation  # `queued` means that some part has yet to be started, which is safe to do
    go: Sequence[Part] = ()
    stop: Sequence[Part] = ()


class _Rank(NamedTuple):
    part: Part
    report: Report
    seen: Observation


def combine_reports(job: Job, reports: Mapping[str, Report]) -> Verdict:
    """Combine the hosts' reports on a job. A rank whose host is silent is taken to be running."""
    parts = parts_of(job)
    ranks = [
        _Rank(part, report, _observed(part, report))
        for part in parts
        if (report := reports.get(part.token))
    ]
    silent = [part.job.remote for part in parts if part.token not in reports]
    if len(parts) == 1 and ranks:
        return Verdict(ranks[0].seen)
    containers = ",".join(dict.fromkeys(filter(None, (rank.seen.container for rank in ranks))))
    running = Observation("running", host=",".join(job.spec.hosts), container=containers)
    live = [rank for rank in ranks if rank.seen.state not in ENDED]
    if not (live or silent):
        return Verdict(_ending(job, ranks)._replace(host=running.host, container=containers))
    waiting = f"{', '.join(silent)} cannot be reached" if silent else ""
    if failed := _first_failure(ranks):
        reason = f"rank {failed.part.rank} has ended; {waiting or 'the others are being stopped'}"
        return Verdict(running._replace(reason=reason), stop=[rank.part for rank in live])
    if silent:
        return Verdict(running._replace(reason=waiting))
    if any(rank.seen.state == "queued" for rank in ranks):
        return Verdict(Observation("queued"))
    if slow := [rank.part for rank in live if "ready" not in rank.report.status]:
        return Verdict(
            running._replace(reason=f"its rank on {slow[0].job.remote} is getting ready")
        )
    held = [rank.part for rank in live if "go" not in rank.report.status]
    return Verdict(running, go=() if job.attempt.stop else held)


def _observed(part: Part, report: Report) -> Observation:
    job, status = part.job, report.status
    if status.get("token", part.token) != part.token:
        return Observation("failed", f"{part.folder} belongs to another job; resume this one")
    running = sighting(status)._replace(started=None, host=job.remote)
    boots = job.attempt.handle.get("boot", "").split()
    boot = status.get("boot") or (boots[part.rank] if boots else report.boot)
    ended = outcome(job, status)
    # An orderly shutdown sends TERM first, and the script has time to note that.
    shut_down = boot != report.boot and "signal" in status and "stop" not in status
    if ended and not shut_down:
        return ended._replace(started=None, ended=_end_time(job, ended), host=job.remote)
    if boot != report.boot:
        return Observation("lost", f"{job.remote} restarted while it ran", cause="node")
    if pid := report.stray or number(status, "lingering"):
        what = "its script was killed" if report.stray else "its command has ended"
        programs = status.get("programs", "").split("/")
        running = running._replace(reason=still_running(what, pid, programs))
    if report.script or report.stray:
        return running
    if not (report.begun or boots):
        return Observation("queued")
    if status.get("stop") == "timeout":
        return Observation("failed", cause="timeout")
    return Observation("lost", f"its processes on {job.remote} are gone, and nothing says why")


def _end_time(job: Job, ended: Observation) -> float | None:
    """Work out when a job ended from its duration, since the host's clock may differ."""
    if job.attempt.started and ended.started and ended.ended:
        return job.attempt.started + (ended.ended - ended.started)
    return None


def _first_failure(ranks: Sequence[_Rank]) -> _Rank | None:
    def order(rank: _Rank) -> tuple[bool, bool, float]:
        status = rank.report.status
        moment = seconds(status.get("at", "")) - rank.report.lead
        return status.get("stop") == "peer", rank.seen.state != "lost", moment

    failures = [
        rank
        for rank in ranks
        if rank.seen.state in ENDED and (rank.seen.state != "done" or "stop" in rank.report.status)
    ]
    return min(failures, key=order, default=None)


def _ending(job: Job, ranks: Sequence[_Rank]) -> Observation:
    ended = max((rank.seen.ended or 0 for rank in ranks), default=0) or None
    warned = any("warned" in rank.report.status for rank in ranks)
    if first := _first_failure(ranks):
        seen, part = first.seen._replace(ended=ended), first.part
        if seen.state == "cancelled" or seen.cause == "timeout":
            return seen
        if seen.exit_code is None:
            return seen._replace(reason=f"rank {part.rank}: {seen.reason}")
        reason = rank_failure(part.job, first.report.status)
        return seen._replace(state="failed", reason=reason, cause="timeout" if warned else "")
    spec, status = job.spec, {"exit": "0"}
    if spec.creates and not any("created" in rank.report.status for rank in ranks):
        status["problem"] = "creates"
        if any("untouched" in rank.report.status for rank in ranks):
            status["untouched"] = "1"
    # Saving a checkpoint and leaving, as the warning asks, is not finishing.
    if warned and ("problem" in status or (spec.auto_resume and not spec.creates)):
        status["stop"] = "timeout"
    return (outcome(job, status) or Observation("lost"))._replace(ended=ended)
