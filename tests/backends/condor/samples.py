"""Jobs and event logs for tests that need no pool."""

from jobterm.core.job import Attempt, Job, Place
from jobterm.core.spec import Spec

PLACE = Place("/p", "/p", "/h/projects/p", "/h/snapshots/s", root="/h", home="/home/u")


def job(number=1, *, spec=None, key="", **fields):
    attempt = Attempt(
        token=f"t{number}",
        submit_attempted=True,
        scheduler_id=key or f"7.{number}",
        handle={"part": "p1", "schedd": "login"},
    )
    defaults = {
        "name": f"job{number}",
        "remote": "cluster",
        "backend": "condor",
        "batch_id": 1,
        "queue_order": number,
        "run_dir": f"/h/runs/r{number}",
        "place": PLACE,
        "attempts": (attempt,),
    }
    return Job(id=number, spec=Spec(**{"command": "true", **(spec or {})}), **defaults | fields)


def event(code, key, body="", at="2030-01-02 10:00:00"):
    cluster, process = key.split(".")
    lines = "".join(f"\t{line}\n" for line in body.splitlines())
    return f"{code:03d} ({int(cluster):03d}.{int(process):03d}.000) {at} Something.\n{lines}...\n"


def ran(key, code):
    ending = f"(1) Normal termination (return value {code})"
    return event(0, key) + event(1, key, "SlotName: slot1_1@node7") + event(5, key, ending)
