"""One launch that runs to its end with the connection cut, and is only read after Slurm has
forgotten it: once with accounting, and once without."""

import shutil

import pytest

from tests.backends.slurm.end_to_end.accounts import Account
from tests.backends.slurm.end_to_end.helpers import (
    blocked_on,
    connect,
    lines_of,
    listed,
    skip_requeue_pause,
    squeue,
)
from tests.harness import Jobterm, until
from tests.testbed.relay import Relay

ALONE = "mkdir ~/{0} && sleep 1 && rmdir ~/{0}"
QUEUE = f"""
order = "any"
wait_for = [{{ file = "~/gone" }}]
job = [
  {{ name = "success", command = "sleep 3; echo success >> ~/order" }},
  {{ name = "failure", command = "exit 3" }},
  {{ name = "after", command = "echo after >> ~/order", after = ["success"] }},
  {{ name = "blocked", command = "true", after = ["failure"], lock = "db" }},
  {{ name = "locked", command = "{ALONE.format("db")}", lock = "db", sweep = {{ n = [1, 2] }} }},
  {{ name = "locked-too", command = "{ALONE.format("db")}", lock = "db" }},
  {{ name = "throttled", command = "{ALONE.format("t")}", max_parallel = 1, sweep = {{ n = [1, 2] }} }},
  {{ name = "retried", command = "[ {{n}}{{attempt}} != 21 ]", retries = 2, sweep = {{ n = [1, 2] }} }},
  {{ name = "hopeless", command = "false", retries = 1 }},
  {{ name = "waits", command = "true", wait_for = [{{ log = "~/order", matches = "^aft.r$" }}] }},
  {{ name = "timeout", command = "trap 'exit 0' TERM; sleep 200 & wait", time = "9m" }},
  {{ name = "cancelled", command = "trap 'exit 0' TERM; touch ~/up; sleep 200 & wait" }},
  {{ name = "requeued", command = "touch ~/up-{{attempt}}; [ {{attempt}} = 2 ] || sleep 200" }},
  {{ name = "resumed", command = ["sh", "train.sh", "{{run_dir}}"], time = "9m", auto_resume = 1, warn = {{ signal = "USR1", before = "60s" }}, checkpoint = "{{run_dir}}/*.pt", resume_args = ["{{checkpoint}}"] }},
  {{ name = "script", script = "own.sh" }},
]
"""  # noqa: E501
TRAIN = """
    [ -z "$2" ] || exec echo "from ${2##*/}"
    trap 'touch "$1/last.pt"; exit 0' USR1
    touch ~/training
    sleep 200 & wait
"""
SEQUENCE = f"""
    [[job]]
    command = "{blocked_on("gone")}; sleep 1; echo one >> ~/steps; false"
    [[job]]
    command = "echo two >> ~/steps"
"""


def meddle(account, ids):
    """What happens to the jobs while nobody is looking."""
    account.run("touch gone")
    until(lambda: {"up", "up-1", "training"} <= set(account.run("ls").split()))
    account.run(f"scancel {ids['cancelled']}; scontrol requeue {ids['requeued']}")
    account.run(f"scontrol update JobId={ids['timeout']} EndTime=now+1")
    account.run(f"scontrol update JobId={ids['resumed']} EndTime=now+100")  # its warning is due

    def is_forgotten():
        skip_requeue_pause(account)
        return not account.run("squeue --me -h -t all")

    until(is_forgotten, lambda: squeue(account, "Name", "State", "Reason"), patience=200)


def without_accounting(account):
    account.run("grep -v ^AccountingStorage /etc/slurm/slurm.conf >slurm.conf")
    account.wrap("sacct", 'SLURM_CONF=~/slurm.conf real "$@"')


@pytest.fixture(scope="module")
def account(cluster):
    account = Account(cluster)
    yield account
    account.close()


@pytest.fixture(scope="module")
def laptops(cluster, account, tmp_path_factory):
    """Two copies of one state, neither of which has seen any job start."""
    relay = Relay(cluster, tmp_path_factory.mktemp("relay"))
    first, second = (Jobterm(tmp_path_factory.mktemp("laptop")) for _ in range(2))
    try:
        connect(first, account, relay)
        connect(second, account, relay)
        first.write("train.sh", TRAIN)
        first.write("own.sh", "#!/bin/sh\nexit 4\n")
        first.launch(QUEUE)
        first.launch(SEQUENCE, name="sequence.toml")
        ids = {job["name"]: job["scheduler_id"] for job in first.jobs()}
        relay.cut()
        first.kill_all()
        shutil.copytree(first.home, second.home)
        meddle(account, ids)
        relay.restore()
        yield {"accounting": first, "none": second}
    finally:
        first.close()
        second.close()
        relay.close()


@pytest.fixture(scope="module", params=["accounting", "none"])
def site(request, laptops, account):
    if request.param == "none":
        without_accounting(account)
    laptop = laptops[request.param]
    jobs = listed(laptop, lambda jobs: jobs["1"]["state"] == "done")
    named = {}
    for job in sorted((job for job in jobs.values() if job["id"]), key=lambda job: job["id"]):
        named.setdefault(job["name"], []).append(job)
    return request.param, laptop, named


@pytest.mark.parametrize(
    ("name", "state", "reason", "attempts"),
    [
        ("success", "done", "", [1]),
        ("failure", "failed", "exit code 3", [1]),
        ("after", "done", "", [1]),
        ("blocked", "held", "after 2 failure, which failed", [1]),
        ("locked", "done", "", [1, 1]),
        ("locked-too", "done", "", [1]),
        ("throttled", "done", "", [1, 1]),
        ("retried", "done", "", [1, 2]),
        ("hopeless", "failed", "exit code 1", [2]),
        ("waits", "done", "", [1]),
        ("timeout", "failed", "timeout", [1]),
        ("cancelled", "cancelled", "cancelled outside jobterm", [1]),
        ("requeued", "done", "", [2]),
        ("resumed", "done", "", [2]),
    ],
)
def test_outcome(site, name, state, reason, attempts):
    jobs = site[2][name]
    assert [(job["state"], job["attempt"]) for job in jobs] == [(state, n) for n in attempts]
    assert (jobs[0]["reason"] or "").startswith(reason)


def test_a_users_script_is_known_only_to_accounting(site):
    kind, _, named = site
    [job] = named["script"]
    assert (job["state"], job["exit_code"]) == (("lost", None) if kind == "none" else ("failed", 4))


def test_a_warned_job_goes_on_from_its_checkpoint(site):
    _, laptop, named = site
    [job] = named["resumed"]
    assert laptop.log(job["id"]) == "from last.pt\n"
    assert laptop.json("show", job["id"])["attempts"][0]["reason"].startswith("timeout")


def test_order_was_kept(site, account):
    named = site[2]
    assert lines_of(account, "order") == ["success", "after"]
    assert lines_of(account, "steps") == ["one", "two"]
    assert named["waits"][0]["started"] >= named["after"][0]["started"]
