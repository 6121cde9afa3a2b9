"""The HTCondor backend. Each call imports what it needs, so that a poll loads no code to submit."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts, Submission
from jobterm.backends.condor.refusals import refusals
from jobterm.backends.condor.tail import Logs
from jobterm.backends.scheduler import versions
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span


class CondorBackend:
    def __init__(self, context: BackendContext) -> None:
        self._site, self._transport = context.site, context.transport
        self._logs = Logs(context.transport)

    def refusals(self, job: Job) -> dict[str, str]:
        return refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        from jobterm.backends.condor import overrides, submitfile

        facts, text = submitfile.inspect(self._transport, job)
        overrides.overrides(job, text, {}, "1")  # refuses what the file rules out
        return facts

    def preview(self, submission: Submission) -> str:
        from jobterm.backends.condor import preview

        return preview.preview(self._transport, submission)

    def submit(self, submission: Submission) -> Mapping[int, Observation]:
        from jobterm.backends.condor import submit

        submission, kept = versions.submittable(submission)
        return submit.submit(self._transport, submission) | kept

    def observe(self, jobs: Sequence[Job]) -> Poll:
        from jobterm.backends.condor import observe

        poll = observe.observe(self._transport, self._site, versions.readable(jobs))
        return poll._replace(seen={**poll.seen, **versions.left_as_they_are(jobs)})

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        from jobterm.backends.condor.control import control as act

        return act(self._transport, versions.readable(jobs), control) | versions.out_of_reach(jobs)

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return self._logs.read(spans)

    def capacity(self) -> Sequence[Capacity]:
        from jobterm.backends.condor import capacity

        return capacity.capacity(self._transport)

    def find(self, scheduler_id: str) -> Sequence[Job]:
        from jobterm.backends.condor import lookup

        return lookup.find(self._transport, self._site, scheduler_id)

    def details(self, job: Job) -> Mapping[str, str]:
        from jobterm.backends.condor import lookup

        return lookup.details(self._transport, job)
