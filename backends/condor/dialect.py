"""HTCondor, for the scheduler engine."""

import math
import os
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from shlex import join, quote
from typing import cast

from jobterm.backends.base import BackendContext, Capacity, Control, Repeat, ScriptFacts, SiteFact
from jobterm.backends.condor import (
    ads,
    capacity,
    commands,
    control,
    listing,
    overview,
    shares,
    site,
    spool,
    states,
    submissions,
    submit,
    submitfile,
)
from jobterm.backends.condor.layout import is_spooled, packaged, schedd_of
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.condor.tail import Logs
from jobterm.backends.scheduler.calls import SubmitResults
from jobterm.backends.scheduler.control import give_order
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.listing import Listing
from jobterm.backends.scheduler.polling import details
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.sh_files import shell_file
from jobterm.core import clock
from jobterm.core.cluster import Cluster
from jobterm.core.config import SiteSettings
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ENDED, Job
from jobterm.core.observation import Observation
from jobterm.core.schedulers import array_of
from jobterm.core.spans import Chunk, Span

_ANALYSIS_LASTS = 900.0


class Condor(Dialect):
    title = "HTCondor"
    keys = commands.KEYS
    prelude = packaged("common.sh") + packaged("client.sh")

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._logs = Logs(self.session)
        self._analysed: dict[str, tuple[float, str]] = {}  # by cluster: when, and what it lacks

    def site_shell(self, settings: SiteSettings) -> str:
        return f"gate_universe={settings.gate_universe} cap={settings.max_submitted or ''}\n"

    def complaint(self, errors: str) -> str:
        return ads.complaint(errors)

    # Job keys

    def refusals(self, job: Job) -> dict[str, str]:
        return commands.refusals(job) | (spool.refusals(job) if self.session.settings.spool else {})

    def inspect_script(self, job: Job) -> ScriptFacts:
        facts, text = submitfile.inspect(self.session, job)
        submitfile.overrides(job, text, {}, "1")  # refuses what the file rules out
        return facts

    # Submitting

    builder = submit.CondorCalls
    submit_shell = shell_file("format-1", __file__) + shell_file("submit", __file__)
    may_miss_jobs = False  # its event log tells every end
    submit_timeout = 900  # a project may have to be packed

    def survey(self, jobs: Sequence[Job]) -> str:
        return submit.survey(jobs, spooled=self.session.settings.spool)

    def job_id(self, part_id: str, index: str) -> str:
        return submit.job_id(part_id, index)

    def annotate(self, jobs: Iterable[Job], folder: str) -> list[Job]:
        return submit.annotate(list(jobs), folder)

    def after_submit(
        self, jobs: Iterable[Job], peers: Sequence[Job], unwanted: Mapping[str, list[str]]
    ) -> SubmitResults:
        """Start the gates, and withdraw the jobs of a pool that allows none."""
        stuck = submit.start_gates(self.session, list(jobs), peers, unwanted)
        kept = give_order(self, [job for job, _ in stuck], Control("cancel")) if stuck else {}
        return {job.id: Observation("failed", why) for job, why in stuck if job.ref not in kept}

    def shares_no_files(self, job: Job) -> bool:
        return submit.is_transferring(self.session, job)

    def share_files(
        self, worker: Job, points: Sequence[Job], options: ScriptOptions
    ) -> Mapping[str, str]:
        return shares.files(worker, points, options)

    # Polling

    def poll_script(self, jobs: Sequence[Job], *, history: bool, recent: bool) -> str:
        return listing.poll_script(jobs, history=history, recent=recent)

    def lookup_script(self, scheduler_id: str, job: Job | None = None) -> str:
        return listing.lookup_script(scheduler_id, job)

    def read_listing(self, sections: Sections, jobs: Sequence[Job]) -> CondorListing:
        return CondorListing(sections, self.site)

    def started_jobs(self, jobs: Sequence[Job]) -> tuple[str, str]:
        return listing.started_jobs(jobs)

    def after_poll(
        self, jobs: Sequence[Job], listing: Listing, seen: Mapping[int, Observation]
    ) -> dict[int, Observation]:
        listing = cast(CondorListing, listing)
        explained = listing.mind_gates(self.session, jobs, seen)
        ended = (job for job in jobs if job.id in seen and seen[job.id].state in ENDED)
        spool.let_go(
            self.session, [job for job in ended if is_spooled(job) and listing.record(job)]
        )
        for job in jobs:
            if job.id in seen and seen[job.id].reason == states.UNMATCHED:
                explained[job.id] = seen[job.id]._replace(reason=self._why_unmatched(job))
        return explained

    def _why_unmatched(self, job: Job) -> str:
        """Tell a busy pool from one that has no machine for the job. It is asked seldom."""
        cluster = array_of(job.attempt.scheduler_id)
        asked, why = self._analysed.get(cluster, (-math.inf, ""))
        if clock.monotonic() - asked > _ANALYSIS_LASTS:
            with suppress(ActionFailed):
                why = details(self, job).get("why it waits", "")
            self._analysed[cluster] = clock.monotonic(), why
        lacking = why.startswith("no machine meets")
        return f"{why}; it cannot start until one does" if lacking else states.UNMATCHED

    # Acting on jobs

    controller = control.CondorController

    def on_node(self, job: Job, script: str, *, terminal: bool) -> str:
        # Two shells on the way read the command, and one of them joins its lines.
        code = f'eval "$(echo {b64encode(os.fsencode(script)).decode()} | base64 -d)"'
        words = [job.attempt.scheduler_id, f"/bin/sh -c {quote(code)}"]
        return f"""schedd={quote(schedd_of(job))}
[ "$schedd" != "$default_schedd" ] || schedd=
command -v condor_ssh_to_job >/dev/null ||
  {{ echo "jobterm: this site has no condor_ssh_to_job, so no way into a job" >&2; exit 1; }}
# The schedd learns of a job's starter a little after its start, and -auto-retry waits for long.
for _ in $(seq 30); do
  ask condor_ssh_to_job {quote(words[0])} true 2>&1 | grep -q auto-retry || break
  sleep 1
done
exec condor_ssh_to_job ${{schedd:+-name "$schedd"}} -ssh "ssh -q {"-t" if terminal else "-T"}" \
  {join(words)}"""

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

    def checkup(self, root: str, *, trial: bool) -> Sequence[SiteFact]:
        return site.checkup(self.session, root, trial=trial)

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return self._logs.read(spans)
