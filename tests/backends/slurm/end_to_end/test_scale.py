"""What the cluster is asked does not grow with the number of jobs."""

from collections import Counter

import pytest

from jobterm.actions.view.job_view import JobView
from jobterm.actions.wait import watch
from jobterm.core.job import Site
from jobterm.runner.sites.poll import poll_site
from tests.backends.slurm.end_to_end.helpers import (
    NEVER,
    REMOTE,
    blocked_on,
    connect,
    lines_of,
    squeue,
)
from tests.harness import until


def count_calls(account):
    for command in ("sbatch", "squeue", "sacct", "scontrol", "scancel"):
        account.wrap(command, f'[ "$1" = --helpformat ] || echo {command} >>~/calls; real "$@"')


def calls(account):
    return Counter(account.run("cat calls; rm -f calls", check=False).split())


def test_a_thousand_points_are_one_sbatch_and_a_poll_keeps_its_floor(jobterm, account, relay):
    connect(jobterm, account, relay, poll=3600)
    count_calls(account)
    jobterm("ls", *REMOTE, "--backend", "slurm")
    calls(account)
    assert len(jobterm.ids("run", "--sweep", "n=1..1000", *NEVER, "--", "echo", "{n}")) == 1000
    assert calls(account) == {"sbatch": 1, "scontrol": 1, "squeue": 1}
    jobterm("ls", *REMOTE, "--backend", "slurm")
    assert calls(account) == {}
    jobterm("cancel", "1-1000")
    assert calls(account)["scancel"] == 1
    assert squeue(account) == {}
    assert all(job["id"] for job in jobterm.json("ls", "--all", *REMOTE, "--backend", "slurm"))


@pytest.mark.parametrize("how", ["--backend=slurm", "--pack=1", "--backend=condor"])
def test_a_wait_ends_with_its_jobs_however_seldom_the_scheduler_is_polled(
    jobterm, account, relay, cluster, how
):
    if "condor" in how and not cluster.has_condor:
        pytest.skip("this test bed has no HTCondor")
    connect(jobterm, account, relay, poll=3600)
    jobterm("run", "--wait", how, "--sweep", "code=0,3", "--shell", "--", "exit {code}", code=1)
    assert jobterm.states() == ["done", "failed"]


def test_a_wait_asks_no_scheduler_between_polls_while_its_job_runs(laptop, account, relay, context):
    connect(laptop, account, relay, poll=3600)
    laptop.sh(f"touch ~/begun; {blocked_on('go')}")
    until(lambda: account.run("ls begun", check=False))
    laptop("ls", *REMOTE, "--backend", "slurm")
    count_calls(account)
    looks = []
    context.on_command = lambda remote, script, *_: looks.append(script)
    view = JobView(context)
    watching = watch(view, view.rows_of([1]), timeout=100)
    next(rows for rows in watching if sum("print_exit 1 " in each for each in looks) > 1)
    assert calls(account) == {}
    account.run("touch go")
    assert [row.state for row in list(watching)[-1]] == ["done"]


def test_a_wait_ends_with_a_failure_that_holds_the_rest(jobterm, account, relay):
    connect(jobterm, account, relay, poll=3600)
    steps = 'job = [{ name = "a", command = "false" }, { command = "true", after = ["a"] }]'
    jobterm.launch(steps, "--wait", code=1)
    assert jobterm.states() == ["failed", "held"]


def test_a_poll_of_five_thousand_jobs_is_one_round_trip(laptop, account, relay, context):
    connect(laptop, account, relay, poll=3600)
    account.run("sbatch -p closed --array=1-4990 --wrap true")
    laptop("run", "--sweep", "n=1..10", "--hold", "--", "echo", "{n}")
    jobs = laptop.json("ls", *REMOTE, "--backend", "slurm")
    assert Counter(job["state"] for job in jobs) == {"queued": 4990, "held": 10}
    until(lambda: not laptop.runner())
    count_calls(account)
    trips = []
    context.on_command = lambda remote, script, seconds, code: trips.append(code)
    assert not poll_site(context, Site("cluster", "slurm"), force=True).problem
    assert [code for code in trips if code is not None] == [0]
    assert Counter(lines_of(account, "calls")) == {"squeue": 1, "sacct": 2, "scontrol": 1}


def test_what_is_over_the_sites_cap_is_submitted_later(laptop, account):
    account.limit("general", "MaxSubmitJobs=2")
    laptop.launch(f"""
        [[job]]
        command = "{blocked_on("go")}; echo {{n}} >> ~/ran"
        sweep = {{ n = "1..4" }}
        [[job]]
        command = "echo $WORD >> ~/ran"
    """)
    assert [bool(job["scheduler_id"]) for job in laptop.jobs()] == [True, True, False, False, False]
    until(lambda: "not yet with Slurm" in (laptop.job(3)["reason"] or ""))
    laptop("cancel", 4)
    laptop("edit", 5, "--env", "WORD=last")
    account.run("touch go")
    laptop("wait", 5)
    *points, last = lines_of(account, "ran")
    assert (sorted(points), last) == (["1", "2", "3"], "last")


def test_one_accounts_cap_keeps_back_no_job_of_another(laptop, account):
    account.wrap("sbatch", 'echo "$*" >>~/offers; real "$@"')
    account.limit("speech", "MaxSubmitJobs=2")
    capped = ("--slurm", "account=speech", *NEVER)
    sweep = laptop.ids("run", "--sweep", "n=1..5", *capped, "--", "echo", "{n}")
    same = laptop.sh("true", *capped)
    follower = laptop.sh("true", "--after", sweep[-1])
    free = laptop.sh("true")
    assert laptop.job(free)["scheduler_id"]
    assert laptop.reaches(free)["state"] == "done"
    laptop.waits_because(same, "limit on queued jobs")
    assert not laptop.job(follower)["scheduler_id"]
    assert not [line for line in lines_of(account, "offers") if "--dependency" in line]
    assert len(squeue(account)) == 2
