"""The same reading on Slurm, also of jobs that jobterm did not launch."""

from jobterm.core.job import Site
from jobterm.runner.sites.poll import poll_site
from tests.backends.slurm.end_to_end.conftest import account, laptop
from tests.backends.slurm.end_to_end.helpers import REMOTE, blocked_on, listed
from tests.harness import until

__all__ = ["account", "laptop"]

TRAIN = f"""
echo ' 25%|##   | 50/200 [20:00<1:00:00, 24.00s/it, loss=nan, acc=0.5]'
{blocked_on("end")}
echo acc=0.75
python3 -c 'import no_such_thing'
"""


def test_own_and_other_jobs_are_read_alike(laptop, account, webhook, context, monkeypatch):
    account.write("train.sh", f"#!/bin/sh{TRAIN}")
    submit = "sbatch --parsable --time 10 --mem 100M --error err.txt train.sh"
    other = f"slurm:{account.run(submit).strip()}"
    launched = laptop("run", "--time", "10m", "--notify", webhook.url, "--shell", "--", TRAIN)
    assert "at its first poll after the event" in launched.stderr

    jobs = listed(laptop, lambda jobs: [bool(job["metrics"]) for job in jobs.values()] == [1, 1])
    for job in (jobs["1"], jobs[other], laptop.job(other)):
        assert (job["progress"], job["metrics"]) == (0.25, {"loss": None, "acc": 0.5})
        assert 3000 < job["remaining"] <= 3600
        assert job["warnings"][0] == "loss is NaN" and "time limit" in job["warnings"][1]

    site, reads = Site("cluster", "slurm"), []
    backend = context.backend(site)
    read_log = backend.read_log
    monkeypatch.setattr(backend, "read_log", lambda spans: reads.append(spans) or read_log(spans))
    poll_site(context, site, force=True)
    assert [len(spans) for spans in reads] == [7]  # three logs, and four for its curves

    account.write("end", "")
    assert "no_such_thing" in laptop("wait", other, *REMOTE, code=1).stderr
    jobs = listed(laptop, lambda jobs: {job["state"] for job in jobs.values()} == {"failed"})
    for job in (jobs["1"], jobs[other], laptop.json("show", other)):
        assert "no_such_thing" in job["reason"] and job["metrics"]["acc"] == 0.75
    assert "0.75" in laptop("results", other).stdout
    poll_site(context, site, force=True)
    assert len(reads) == 1  # an ended job's log is read once

    laptop("pull", other)
    assert "no_such_thing" in laptop.read(f"jobterm-runs/{other.replace(':', '-')}/err.txt")
    for verb in ("export", "debug", "clean"):
        assert "did not launch" in laptop(verb, other, code=2).stderr
    until(lambda: len(webhook.told) == 2)
    assert [each["event"] for each in webhook.told] == ["failure", "end"]
