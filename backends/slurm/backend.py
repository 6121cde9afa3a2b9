"""The Slurm backend. Each call imports what it needs, so that a poll loads no code to submit."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts, Submission
from jobterm.backends.scheduler import versions
from jobterm.backends.slurm.refusals import refusals
from jobterm.backends.transport.files import read_spans
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo
from jobterm.core.spans import Chunk, Span


class SlurmBackend:
    def __init__(self, context: BackendContext) -> None:
        self._site = context.site
        self._transport = context.transport
        self._memo = PollMemo()

    def refusals(self, job: Job) -> dict[str, str]:
        return refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        from jobterm.backends.slurm.scripts import local_directives, script_facts

        return script_facts(job, local_directives(job, self._transport))

    def preview(self, submission: Submission) -> str:
        from jobterm.backends.slurm.preview import preview

        return preview(self._transport, submission)

    def submit(self, submission: Submission) -> Mapping[int, Observation]:
        from jobterm.backends.slurm.submit import submit

        submission, kept = versions.submittable(submission)
        return submit(self._transport, submission) | kept

    def observe(self, jobs: Sequence[Job]) -> Poll:
        from jobterm.backends.slurm.observe import observe

        poll = observe(self._transport, self._site, versions.readable(jobs), self._memo)
        return poll._replace(seen={**poll.seen, **versions.left_as_they_are(jobs)})

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        from jobterm.backends.slurm.control import control as act

        return act(self._transport, versions.readable(jobs), control) | versions.out_of_reach(jobs)

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return read_spans(self._transport, spans)

    def capacity(self) -> Sequence[Capacity]:
        from jobterm.backends.slurm.capacity import capacity

        return capacity(self._transport)

    def find(self, scheduler_id: str) -> Sequence[Job]:
        from jobterm.backends.slurm.lookup import find

        return find(self._transport, self._site, scheduler_id)

    def details(self, job: Job) -> Mapping[str, str]:
        from jobterm.backends.slurm.lookup import details

        return details(self._transport, job)
