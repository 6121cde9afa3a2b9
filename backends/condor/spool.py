"""Pools whose schedd cannot read jobterm's folder, so that jobs are submitted with -spool.

The schedd then writes no event log there, and can run no gate. Results wait in its spool, and the
job in its queue, until a poll has fetched them.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from shlex import join, quote

from jobterm.backends.condor import ads, commands
from jobterm.backends.condor.ads import Ad, number
from jobterm.backends.condor.layout import BATCH, OPEN, is_spooled, schedd_of
from jobterm.backends.condor.syntax import selections
from jobterm.backends.condor.transfer import through_link
from jobterm.backends.scheduler.layout import batch_key, by_folder
from jobterm.backends.scheduler.session import Session
from jobterm.backends.scheduler.starter import first_attempt
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Job

FETCHING = "its results are being fetched from the schedd"


def refusals(job: Job) -> dict[str, str]:
    found = {}
    if job.spec.wait_for or job.batch_wait_for:
        found["wait_for"] = (
            "`wait_for` needs a gate, which a pool with `spool` cannot run: drop it."
        )
    if commands.is_dag(job):
        found["script"] = "With `spool`, DAGMan cannot read its nodes' files: use a queue file."
    return found


def logs(job: Job) -> commands.Commands:
    """Name its log outright: where a spooled file goes back to is settled at the submission."""
    return dict.fromkeys(
        ("output", "error"), f"{through_link(job.run_dir)}/log-{first_attempt(job)}"
    )


def fetch_script(jobs: Sequence[Job]) -> str:
    lines = [
        join(["fetch_results", folder, schedd_of(job), f'{BATCH} =?= "{batch_key(job)}"'])
        for folder, (job, *_) in by_folder(filter(is_spooled, jobs)).items()
    ]
    return "\n".join([shell_file("spool", __file__), *lines, ""]) if lines else ""


def is_unfetched(ad: Ad) -> bool:
    return ads.status(ad) == ads.COMPLETED and not number(ad, "stageoutfinish")


def let_go(session: Session, jobs: Sequence[Job]) -> None:
    """Have the schedd drop ended jobs, and its copy of their results."""
    lines = (
        f"schedd={quote(schedd_of(members[0]))}\n"
        + _for_each(
            [j.attempt.scheduler_id for j in members], "condor_qedit", "LeaveJobInQueue false"
        )
        for members in by_folder(jobs).values()
    )
    if script := "".join(lines):
        with suppress(ActionFailed):  # HTCondor itself drops them after ten days
            session.ask(script, "clear the spool")


def opening(jobs: Sequence[Job], unwanted: Mapping[str, list[str]]) -> dict[str, str]:
    """Write, by folder, what a gate would do for a submit file of which only a part is to run."""
    return {
        folder: _for_each(unwanted[folder], "condor_rm", "")
        + _for_each([j.attempt.scheduler_id for j in members], "condor_qedit", f"{OPEN} true")
        for folder, members in by_folder(
            job for job in jobs if is_spooled(job) and "gated" in job.attempt.handle
        ).items()
    }


def _for_each(ids: Sequence[str], tool: str, words: str) -> str:
    lines = (f"ask {tool} -constraint {quote(each)} {words}" for each in selections(ids))
    return "".join(f"{line} >/dev/null 2>&1 || :\n" for line in lines)
