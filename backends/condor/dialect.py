"""HTCondor, for the scheduler engine."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts, Submission
from jobterm.backends.condor import (
    ads,
    capacity,
    control,
    lookup,
    observe,
    overrides,
    preview,
    refusals,
    submit,
    submitfile,
)
from jobterm.backends.condor.layout import packaged
from jobterm.backends.condor.tail import Logs
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span


class Condor(Dialect):
    title = "HTCondor"
    keys = refusals.KEYS
    prelude = packaged("common.sh") + packaged("client.sh")

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._logs = Logs(self.session)

    def complaint(self, errors: str) -> str:
        return ads.complaint(errors)

    # Job keys

    def refusals(self, job: Job) -> dict[str, str]:
        return refusals.refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        facts, text = submitfile.inspect(self.session.transport, job)
        overrides.overrides(job, text, {}, "1")  # refuses what the file rules out
        return facts

    # Submitting

    def preview(self, submission: Submission) -> str:
        return preview.preview(self.session.transport, submission)

    def submit(self, submission: Submission) -> dict[int, Observation]:
        return submit.submit(self.session.transport, submission)

    # Polling

    def observe(self, jobs: Sequence[Job]) -> Poll:
        return observe.observe(self.session.transport, self.site, jobs)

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

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return self._logs.read(spans)
