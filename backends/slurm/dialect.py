"""Slurm, for the scheduler engine."""

import re
from collections.abc import Iterable, Mapping, Sequence
from shlex import quote

from jobterm.backends.base import BackendContext, Capacity, Repeat, ScriptFacts, SiteFact
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.script.sh_files import shell_file, whole_file
from jobterm.backends.shell import exports
from jobterm.backends.slurm import (
    capacity,
    control,
    listing,
    options,
    overview,
    records,
    scripts,
    site,
    submissions,
    submit,
)
from jobterm.backends.slurm.fields import base_of
from jobterm.backends.slurm.listing import SlurmListing
from jobterm.core.cluster import Cluster
from jobterm.core.config import SiteSettings
from jobterm.core.job import Job
from jobterm.core.poll_memo import PollMemo
from jobterm.core.text import short_line


class Slurm(Dialect):
    title = "Slurm"
    keys = options.KEYS
    prelude = whole_file("common.sh", __file__)

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._memo = PollMemo()
        self._kept = listing.KeptFacts()

    def site_shell(self, settings: SiteSettings) -> str:
        cluster = exports({"SLURM_CLUSTERS": settings.cluster}) if settings.cluster else ""
        return f"{cluster}cap={settings.max_submitted or ''}\n"

    # Job keys

    def refusals(self, job: Job) -> dict[str, str]:
        return options.refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        directives = scripts.local_directives(job, self.session)
        return scripts.script_facts(job, directives, self.session.settings.cluster)

    # Submitting

    builder = submit.SbatchCalls
    submit_shell = shell_file("submit", __file__)
    submitter = "sbatch"

    def survey(self, jobs: Sequence[Job]) -> str:
        return f"section settings; settings\n{scripts.survey(jobs)}"

    def job_id(self, part_id: str, index: str) -> str:
        return part_id if index == "-" else f"{part_id}_{index}"

    def annotate(self, jobs: Iterable[Job], folder: str) -> list[Job]:
        """Note what keeps a job from ever starting, and name a script's logs at once.

        Without accounting, a script may end before a poll sees it.
        """
        user, *pending = folder.splitlines() or [""]
        obstacles = site.obstacles(pending)
        noted = {}
        for job in jobs:
            if "folder" in job.attempt.handle:
                log, stderr = records.expected_logs(job, user)
                job = noted[job.id] = job.with_attempt(log=log, stderr=stderr)
            if why := obstacles.get(base_of(job.attempt.scheduler_id)):
                noted[job.id] = job.with_attempt(handle={**job.attempt.handle, "obstacle": why})
        return list(noted.values())

    def submit_complaint(self, errors: str) -> str:
        lines = (re.sub(r"^sbatch: (error: |fatal: )?", "", line) for line in errors.splitlines())
        return short_line("; ".join(line.strip() for line in lines if line.strip()))

    # Polling

    def poll_script(self, jobs: Sequence[Job], *, history: bool, recent: bool) -> str:
        if history:
            self._memo.begin_round()
        return self._kept.as_shell() + listing.poll_script(jobs, history=history, recent=recent)

    def lookup_script(self, scheduler_id: str, job: Job | None = None) -> str:
        return listing.lookup_script(scheduler_id)

    def read_listing(self, sections: Sections, jobs: Sequence[Job]) -> SlurmListing:
        self._kept.learn(sections)
        return SlurmListing(sections, jobs, self.site, self.session.transport, self._memo)

    # Acting on jobs

    controller = control.SlurmController

    def on_node(self, job: Job, script: str, *, terminal: bool) -> str:
        # srun knows an array's task only by a number of its own.
        number = f"$(ask squeue --noheader --jobs={quote(job.attempt.scheduler_id)} --format=%A)"
        node = f"--nodelist={quote(job.attempt.host)}" if job.spec.node_count > 1 else ""
        step = f"--overlap --nodes=1 --ntasks=1 {node} --cpu-bind=none --chdir=/ --export=ALL"
        streams = "--pty" if terminal else "--quit-on-interrupt"
        return f'exec srun --jobid="{number}" --quiet {step} {streams} /bin/sh -c {quote(script)}'

    def script_of(self, job: Job) -> str:
        return submissions.script_of(self.session, job)

    def how_to_repeat(self, jobs: Sequence[Job]) -> Repeat:
        return submissions.how_to_repeat(self.session, jobs)

    # The cluster

    def overview(self) -> Cluster:
        return overview.overview(self.session)

    def everyones_jobs(self) -> Sequence[tuple[str, Job]]:
        return overview.everyones_jobs(self.session, self.site)

    def capacity(self) -> Sequence[Capacity]:
        return capacity.capacity(self.session)

    def objection(self, job: Job) -> str:
        said = capacity.tried(self.session, job)
        return self.submit_complaint(said) if "to start at" not in said else ""

    def expected_waits(self, jobs: Sequence[Job]) -> Sequence[float | None]:
        return capacity.expected_waits(self.session, jobs)

    def checkup(self, root: str, *, trial: bool) -> Sequence[SiteFact]:
        return site.checkup(self.session, root, trial=trial)

    def choices(self) -> Mapping[str, Sequence[str]]:
        return site.choices(self.session)
