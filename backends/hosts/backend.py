"""The backend for a plain SSH host: it starts, watches and stops what the runner's plan chooses.

A job with `hosts` belongs to the backend of its first one.
"""

import os
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from shlex import join, quote

from jobterm.backends.base import BackendContext, Control, Poll, ScriptFacts, Submission
from jobterm.backends.direct.backend import (
    direct_refusals,
    is_for_command_alone,
    pid_details,
    signal_for,
)
from jobterm.backends.direct.host import machine_id
from jobterm.backends.hosts.calls import Part, Report, by_host, functions, parts_of
from jobterm.backends.hosts.parallel import Answers, Links
from jobterm.backends.hosts.status import combine_reports
from jobterm.backends.scheduler import versions
from jobterm.backends.script.creates import record_path
from jobterm.backends.transport.files import checked, read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import ENDED, Job
from jobterm.core.machine import Machine
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir
from jobterm.core.spans import Chunk, Span

_LOOKS_AT_A_START = 6


class HostBackend:
    def __init__(self, context: BackendContext) -> None:
        self._transport, self._config = context.transport, context.config
        self._links = Links(context.transport, context.reach)
        self._owner = f"{machine_id()}{zlib.crc32(os.fsencode(context.state_dir)):08x}"

    def refusals(self, job: Job) -> dict[str, str]:
        refusals, hosts = direct_refusals(job), job.spec.hosts
        if len(set(hosts)) < len(hosts):
            refusals["hosts"] = "hosts names a host twice: for two copies there, use gpus = 2"
        return refusals

    def inspect_script(self, job: Job) -> ScriptFacts:
        raise BadInput(direct_refusals(job)["script"])

    def preview(self, submission: Submission) -> str:
        return ""

    def submit(self, submission: Submission) -> dict[int, Observation]:
        """Start jobs. `queued` means that one was turned away untouched, and must wait again."""
        from jobterm.backends.hosts.starting import Starter

        starter = Starter(self._links, self._config, self._owner, submission)
        starter.claim()
        starter.start()
        seen = dict(starter.seen)
        for job in starter.jobs:
            if started := starter.started(job):
                seen[job.id] = started
            elif failure := self._unstarted(job, starter.reports):
                seen[job.id] = failure
        begun = (job for job in starter.jobs if job.id in seen and seen[job.id].state != "queued")
        self._let_ranks_go([job for job in begun if job.spec.node_count > 1])
        return seen

    def _let_ranks_go(self, jobs: Sequence[Job]) -> None:
        """Observe a few times, so that ranks which are quickly ready need not wait for a poll."""
        for _ in range(_LOOKS_AT_A_START):
            seen = self.observe(jobs).seen
            jobs = [job for job in jobs if seen[job.id].state == "running" and seen[job.id].reason]
            if not jobs:
                return
            time.sleep(0.2)

    def _unstarted(self, job: Job, reports: Mapping[str, Report]) -> Observation | None:
        """Act on a host's complaint about a start at once, since it is made only once."""
        from jobterm.backends.hosts.starting import can_wait_out

        parts = parts_of(job)
        for part in parts:
            if (report := reports.get(part.token)) and "unstarted" in report.status:
                why = report.status["unstarted"] or "its login scripts ended the shell"
                if part.rank == 0 and can_wait_out(why):  # no other rank starts before it
                    self._ask((each, each.call("release")) for each in parts)
                    return Observation("queued", why)
                self._ask((each, self._stop(each, "peer")) for each in parts if each != part)
                self._ask([(part, part.call("release"))])
                return Observation(
                    "failed", f"it could not be started on {part.job.remote} ({why})"
                )
        return None

    def observe(self, jobs: Sequence[Job]) -> Poll:
        """Report on the jobs, and keep the ranks of each in step."""
        newer, jobs = versions.left_as_they_are(jobs), versions.readable(jobs)
        answers = self._ask((part, part.call("report")) for job in jobs for part in parts_of(job))
        verdicts = {job.id: combine_reports(job, answers.reports) for job in jobs}
        orders = [(part, _go(part)) for each in verdicts.values() for part in each.go]
        orders += [(p, self._stop(p, "peer")) for each in verdicts.values() for p in each.stop]
        done = (job for job in jobs if verdicts[job.id].seen.state == "done")
        orders += [_accept_result(job) for job in done if job.spec.creates and job.spec.hosts]
        self._ask(orders)
        self._links.raise_own(answers)
        return Poll({job_id: verdict.seen for job_id, verdict in verdicts.items()} | newer)

    def control(self, jobs: Sequence[Job], control: Control) -> dict[str, str]:
        if control.verb not in ("cancel", "signal", "pause", "unpause"):
            return {}
        failures, jobs = versions.out_of_reach(jobs), versions.readable(jobs)
        parts = [part for job in jobs for part in parts_of(job)]
        calls = [(part, self._order(part, control)) for part in parts]
        answers = self._links.ask(by_host(calls), patient=control.verb != "cancel")
        self._links.raise_own(answers)
        for job in jobs:
            own = parts_of(job)
            if error := next(filter(None, (answers.errors.get(p.job.remote) for p in own)), None):
                failures[job.ref] = str(error)
            elif all(part.token in answers.text[part.job.remote].split() for part in own):
                failures[job.ref] = "none of its processes is running"
        return failures

    def _order(self, part: Part, control: Control) -> str:
        """Build the call that signals a part. It prints the token if nothing was there."""
        if control.verb == "cancel":
            return self._stop(part, "cancel", part.job.attempt.stop_signal or control.signal)
        name = signal_for(control)
        function = "signal_script" if is_for_command_alone(part.job, name) else "signal_all"
        call = part.call(function, name)
        again = f"{call}; " if name == "STOP" else ""  # for a child that was forked meanwhile
        return f"{again}{call} || echo {part.token}"

    def _stop(self, part: Part, why: str, signal: str = "") -> str:
        return part.call("stop", why, signal or "TERM", round(self._config.local.grace))

    def _ask(self, calls: Iterable[tuple[Part, str]]) -> Answers:
        return self._links.ask(by_host(calls))

    def await_end(self, jobs: Sequence[Job], seconds: int) -> list[Job]:
        firsts = [parts_of(job)[0] for job in jobs]
        words = (word for part in firsts for word in (part.token, part.folder))
        script = functions("ends") + join(["await_end", str(seconds), *words])
        ended = checked(self._transport, script, "watch jobs").decode(errors="replace").split()
        return [job for job, part in zip(jobs, firsts, strict=True) if part.token in ended]

    def discard(self, jobs: Sequence[Job]) -> None:
        parts = [part for job in jobs if job.state in ENDED for part in parts_of(job)]
        self._ask((part, f"rm -rf {quote(part.job.run_dir)}") for part in parts)

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return read_spans(self._transport, spans)

    def capacity(self) -> Machine:
        from jobterm.backends.hosts.probe import probe

        settings = self._config.remote(self._transport.remote)
        return probe(self._transport, self._owner, settings.root)._replace(
            gpu_free_below=settings.gpu_free_below,
            gpu_ignore=settings.gpu_ignore,
            gpu_settle=settings.gpu_settle,
        )

    def find(self, scheduler_id: str) -> Sequence[Job]:
        return []

    def details(self, job: Job) -> dict[str, str]:
        return pid_details(job)


def _accept_result(job: Job) -> tuple[Part, str]:
    """Build the call that clears the record of `creates`: no rank knows that all succeeded."""
    first = parts_of(job)[0]
    record = quote(record_path(first.job))
    return first, f"rm -f {record} {record}.open"


def _go(part: Part) -> str:
    go, status = f"{attempt_dir(part.job)}/go", f"{part.folder}/status"
    return f"echo go >>{quote(go)} && echo go=1 >>{quote(status)}"
