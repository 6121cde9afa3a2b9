"""Where a batch's files are on the cluster.

turn               who may submit                  jobs/TOKEN.sh      an attempt's run script
parts/NAME         the jobs of one submit call     jobs/TOKEN.cancel  the signal that cancels it
parts/NAME.env     their environment               started/TOKEN      a link to its run folder
parts/NAME.sent    written before that call        out/               what the scheduler prints
parts/NAME.fate    a link to its id, or to why it has none
packs/NAME         a packed sweep's points          claims/TOKEN       who has a point
workers/TOKEN      a worker's run folder            signals/TOKEN      a cancel or signal for one
failed/NAME/TOKEN  a point that counts towards `max_failures`
shares             which worker has which point, where the nodes cannot see this folder
record-N           the jobs: see sh/records.sh     adopted-N          a link to who steers them
library-*.sh       the functions that the run scripts share
"""

from collections.abc import Iterable

from jobterm.backends.script.library import library_name
from jobterm.core.adoption import batch_key as batch_key
from jobterm.core.job import Job


def batch_folder(job: Job) -> str:
    return f"{job.place.root}/batches/{batch_key(job)}"


def part_path(job: Job, part: str) -> str:
    """Locate a part's manifest. Its other files add a suffix to this."""
    return f"{batch_folder(job)}/parts/{part}"


def env_path(job: Job, part: str) -> str:
    return f"{part_path(job, part)}.env"


def has_run_script(job: Job) -> bool:
    """Tell a job that the starter runs from a user's own script, and from a foreign job."""
    return bool(job.id) and not job.spec.script


def script_path(job: Job) -> str:
    return f"{batch_folder(job)}/jobs/{job.attempt.token}.sh"


def library_path(job: Job) -> str:
    return f"{batch_folder(job)}/{library_name()}"


def cancel_path(job: Job) -> str:
    return f"{batch_folder(job)}/jobs/{job.attempt.token}.cancel"


def by_folder(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    folders: dict[str, list[Job]] = {}
    for job in jobs:
        folders.setdefault(batch_folder(job), []).append(job)
    return folders
