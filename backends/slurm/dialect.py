"""Slurm, for the scheduler engine."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts, Submission
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.slurm import (
    capacity,
    control,
    lookup,
    observe,
    preview,
    refusals,
    scripts,
    submit,
)
from jobterm.backends.slurm.layout import shell_code
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo


class Slurm(Dialect):
    title = "Slurm"
    keys = refusals.KEYS
    prelude = shell_code("common")

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._memo = PollMemo()

    # Job keys

    def refusals(self, job: Job) -> dict[str, str]:
        return refusals.refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        return scripts.script_facts(job, scripts.local_directives(job, self.session.transport))

    # Submitting

    def preview(self, submission: Submission) -> str:
        return preview.preview(self.session.transport, submission)

    def submit(self, submission: Submission) -> dict[int, Observation]:
        return submit.submit(self.session.transport, submission)

    # Polling

    def observe(self, jobs: Sequence[Job]) -> Poll:
        return observe.observe(self.session.transport, self.site, jobs, self._memo)

    def find(self, scheduler_id: str) -> Sequence[Job]:
        return lookup.find(self.session.transport, self.site, scheduler_id)

    def details(self, job: Job) -> Mapping[str, str]:
        return lookup.details(self.session.transport, job)

    # Acting on jobs

    def control(self, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
        return control.control(self.session.transport, jobs, wanted)

    # The cluster

    def capacity(self) -> Sequence[Capacity]:
        return capacity.capacity(self.session)
