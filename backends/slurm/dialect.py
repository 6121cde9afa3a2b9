"""Slurm, for the scheduler engine."""

import re
from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.slurm import (
    capacity,
    control,
    lookup,
    observe,
    refusals,
    scripts,
    submit,
)
from jobterm.backends.slurm.commands import run_commands, scancel
from jobterm.backends.slurm.judge import on_cluster, queued_record
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.snapshot import look
from jobterm.backends.slurm.states import is_over
from jobterm.core.job import Job
from jobterm.core.poll_memo import PollMemo
from jobterm.core.text import short_line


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

    builder = submit.SbatchCalls
    submit_shell = shell_file("submit", __file__)
    submitter = "sbatch"

    def survey(self, jobs: Sequence[Job]) -> str:
        return f"section settings; settings\n{scripts.survey(jobs)}"

    def job_id(self, part_id: str, index: str) -> str:
        return part_id if index == "-" else f"{part_id}_{index}"

    def submit_complaint(self, errors: str) -> str:
        lines = (re.sub(r"^sbatch: (error: |fatal: )?", "", line) for line in errors.splitlines())
        return short_line("; ".join(line.strip() for line in lines if line.strip()))

    def cancel_superseded(self, earlier: Sequence[Job]) -> None:
        queue = look(self.session.transport, earlier, history=False)
        rows = ((job, queued_record(job, queue)) for job in earlier if on_cluster(job, queue))
        live = [job for job, row in rows if row and not is_over(row)]
        run_commands(self.session.transport, scancel(live))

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
