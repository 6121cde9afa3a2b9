"""A real store and real logs at one fixed moment, with no runner to move them on."""

import os
import time

from jobterm.core.job import Attempt, Job, Place, Site
from jobterm.core.spec import Spec
from jobterm.runner.sites.status import SiteStatus, save_status

NOW = 1_900_000_000.0
_CRASH = """Loading the data
Traceback (most recent call last):
  File "/home/me/speech/finetune.py", line 88, in <module>
    loss = model(batch).mean()
  File "/opt/venv/lib/python3.11/site-packages/torch/nn/modules/module.py", line 1736, in _call
    return forward(*args)
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB
"""


def stop_the_clock(monkeypatch):
    monkeypatch.setattr(time, "time", _now)
    monkeypatch.setattr(time, "localtime", time.gmtime)
    monkeypatch.setattr("jobterm.runner.client.revive", lambda context: None)
    monkeypatch.setattr("jobterm.backends.direct.host.host_name", lambda: "ws1")
    monkeypatch.setattr("jobterm.tui.model.feed._GPU_LOOK", 3600)
    monkeypatch.setattr("jobterm.tui.app._NOTICE_SECONDS", 3600)


def _now():
    return NOW


def _epochs(count, pace):
    losses = (0.1 + 2 / (1 + epoch * pace) for epoch in range(count))
    return "".join(
        f"Epoch {epoch}/200 | loss {loss:.3f} | acc {100 - 40 * loss:.1f}%\n"
        for epoch, loss in enumerate(losses, 1)
    )


def _job(name, state, log="", attempt=None, spec=None, **fields):
    command = ("python", f"{name}.py", *(["--lr", "{lr}"] if "params" in fields else []))
    job = Job(name=name, state=state, spec=Spec(command=command, **spec or {}), **fields)
    return job._replace(attempts=(attempt or Attempt(),)), log


def _ended(outcome, code, ago):
    return Attempt(started=NOW - ago - 4000, ended=NOW - ago, outcome=outcome, exit_code=code)


def _point(lr, state, log="", gpu=None):
    attempt = (
        None if gpu is None else Attempt(started=NOW - 7200, gpu_ids=(gpu,), submit_attempted=True)
    )
    return _job("train", state, log, attempt, {"gpus": 1}, params={"lr": lr}, axes=("lr",))


def _batches():
    reason = "out of GPU memory: lower the batch size"
    on_cluster = {"remote": "cluster", "backend": "slurm"}
    return {
        "baseline": [_job("baseline", "done", "", _ended("done", 0, 9000), metrics={"acc": 91.2})],
        "finetune": [_job("finetune", "failed", _CRASH, _ended("failed", 1, 600), reason=reason)],
        "speech": [
            _point("0.001", "running", _epochs(152, 0.2), 0),
            _point("0.003", "running", _epochs(120, 0.05), 1),
            _point("0.01", "queued"),
            _point("0.03", "queued"),
            _job("report", "queued", step=1, after_steps=(0,)),
        ],
        "odd": [_job("[/a] 評価🎉", "held", reason="held by you", holder="user")],
        "ablation": [
            _job("ablation", "queued", "", Attempt(scheduler_id=f"8812_{n}"), **on_cluster)
            for n in range(12)
        ],
    }


def fill(context):
    """Run folders are relative to the project, so that no path on the screen varies."""
    for batch, entries in _batches().items():
        ids, jobs = context.store.reserve(len(entries)), []
        for job_id, (job, log) in zip(ids, entries, strict=True):
            os.makedirs(f"runs/{job_id}/attempt-1")
            with open(f"runs/{job_id}/attempt-1/log", "w") as file:
                file.write(log)
            os.utime(file.name, (NOW, NOW))
            place = {"run_dir": f"runs/{job_id}", "place": Place(base="/"), "created": NOW - 14400}
            order = {"batch": batch, "batch_id": ids.start, "queue_order": float(job_id)}
            jobs.append(job._replace(id=job_id, machine=context.machine_id, **place, **order))
        context.store.add(jobs, {})
    save_status(context, SiteStatus(Site("cluster", "slurm"), seen=NOW - 12, tried=NOW - 12))
