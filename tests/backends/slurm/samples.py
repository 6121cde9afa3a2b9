"""Jobs, and Slurm's rows about them, for tests that need no cluster."""

from jobterm.backends.scheduler.status import observations
from jobterm.backends.slurm import records
from jobterm.backends.slurm.listing import SlurmListing
from jobterm.backends.slurm.records import END, FIELD
from jobterm.core.job import Attempt, Job, Place, Site
from jobterm.core.poll_memo import PollMemo
from jobterm.core.spec import Spec

NOW = 1_800_000_000
PART = "0123456789ab"


def job(number=1, *, slurm_id="", handle=None, **fields):
    """Fields of the Spec and of the Job may be mixed."""
    spec = {key: fields.pop(key) for key in Spec._fields if key in fields}
    known = {"part": PART, "sent": str(NOW - 60), "cluster": "one", **(handle or {})}
    attempt = Attempt(
        token=f"t{number}", submit_attempted=True, scheduler_id=slurm_id, handle=known
    )
    return Job(
        id=number,
        name="train",
        remote="cluster",
        backend="slurm",
        queue_order=number,
        batch_id=1,
        run_dir=f"/root/runs/{number}",
        spec=Spec(**spec),
        place=Place(base="/project", root="/root", home="/home/me"),
        attempts=(attempt,),
    )._replace(**fields)


def queue_row(key, state="PENDING", **cells):
    given = {"JobArrayID": key, "JobID": key.partition("_")[0], "State": state}
    given |= {"Comment": f"jobterm:{PART}", "SubmitTime": NOW - 60, "WorkDir": "/work", **cells}
    return (
        FIELD.join(str(given.get(name, "")) for name in records.QUEUE_FIELDS.split()) + END + "\n"
    )


def account_row(key, state, **cells):
    given = {"JobID": key, "JobIDRaw": key.partition("_")[0], "State": state, "Submit": NOW - 60}
    given |= {"Start": NOW - 50, "End": NOW - 10, "NodeList": "n1", **cells}
    return (
        "".join(f"{given.get(name, '')}{FIELD}" for name in records.ACCOUNT_FIELDS.split()) + "\n"
    )


def queued(key="7", state="PENDING", **cells):
    return records.parse_queue(queue_row(key, state, **cells))[key]


def snapshot(queue="", accounts="", statuses=None, accounting="yes", now=NOW):
    """What one poll reads: Slurm's answer, and the notes of the attempts."""
    facts = f"ClusterName=one\nuser=me\nnow={now}\naccounting={accounting}"
    return {"queue": queue, "folded": "", "accounts": accounts, "facts": facts}, statuses or {}


def listing(polled, jobs=()):
    return SlurmListing(polled[0], jobs, Site("cluster", "slurm"), None, PollMemo())


def judge(jobs, polled):
    return observations(jobs, listing(polled, jobs), polled[1], "Slurm")
