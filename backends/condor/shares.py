"""A packed worker's fixed share of points, which travels in its run folder."""

import os
from collections.abc import Sequence
from shlex import join

from jobterm.backends.condor import transfer
from jobterm.backends.condor.layout import packaged
from jobterm.backends.scheduler.starter import assignments
from jobterm.backends.script.build import ScriptOptions, run_script
from jobterm.backends.script.creates import record_name
from jobterm.core.job import Job


def files(worker: Job, points: Sequence[Job], options: ScriptOptions) -> dict[str, str]:
    """Write `share.sh` and what it reads. Run folders lie among the results that go home."""
    tree, runs = transfer.stand_in(worker), transfer.link(_runs(points))
    back = f"{tree}/../jobterm-back"
    folders = sorted({path for job in points for path in transfer.result_folders(job)})
    settings = assignments({"stand_in": tree, "runs": runs})
    found = {
        "share.sh": packaged("share.sh"),
        "settings": f"{settings}\n{transfer.printers({'result_folders': folders})}",
    }
    for job in points:
        away = transfer.in_scratch(job, tree)
        away = away._replace(run_dir=f"{back}/{runs}/{os.path.basename(job.run_dir)}")
        record = f"{back}/{transfer.link(job.place.root)}/{record_name(job)}"
        own = options._replace(devices=None if job.spec.gpu_count else "", carried_record=record)
        found[f"jobs/{job.attempt.token}.sh"] = run_script(away, own)
    return found


def preparations(worker: Job, points: Sequence[Job]) -> list[str]:
    """Write the shell that links the points' run folders, and packs those of earlier attempts."""
    runs = _runs(points)
    lines = [join(["mkdir", "-p", runs]), join(["ln", "-sfn", runs, transfer.link(runs)])]
    if names := [os.path.basename(job.run_dir) for job in points if job.attempt.number > 1]:
        packing = [
            "tar",
            "-cf",
            f"{worker.run_dir}/earlier.tar",
            "--ignore-failed-read",
            "-C",
            runs,
        ]
        lines.append(f"printf '%s\\0' {join(names)} | {join(packing)} --null -T -")
    return lines


def _runs(points: Sequence[Job]) -> str:
    return os.path.dirname(points[0].run_dir)
