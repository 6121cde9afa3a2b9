import json
import os
import shlex

import pytest

from tests.backends.slurm.end_to_end.helpers import NEVER, REMOTE, ROOT, listed, squeue
from tests.cli.terminal import Terminal
from tests.harness import until
from tests.testbed.fixtures import HOSTS, TWO_FACTOR_CODE

HOSTILE = "a|b\n[/data] $(touch x) 'q' %j"


@pytest.mark.parametrize("host", HOSTS)
def test_every_host(jobterm, cluster, relay, host):
    root = f"test {os.urandom(6).hex()}"
    jobterm.use_cluster(relay.ssh_config, host, more=f'root = "{root}"')
    jobterm.write("my dir/say it.sh", 'printf "%s|" "$SLURM_JOB_PARTITION" "$@" | tee out/x')
    if host == "cluster-2fa":
        with Terminal(jobterm, "login", host) as terminal:
            terminal.answer("assword", TWO_FACTOR_CODE)
            assert terminal.exit_code() == 0
    try:
        command = ["--cwd", "my dir", "--creates", "out/x", "--", "sh", "say it.sh", HOSTILE]
        [job] = jobterm.json("run", "--remote", host, "--wait", "--name", "a|b [/x]", *command)
        assert (job["state"], job["backend"], job["name"]) == ("done", "slurm", "a|b [/x]")
        assert jobterm.log(job["id"]).rstrip("\n") == f"cpu|{HOSTILE}|"
        jobterm("pull", job["id"])
        assert jobterm.read("my dir/out/x") == f"cpu|{HOSTILE}|"
    finally:
        cluster.root("sh", "-c", f"rm -rf /home/*/{shlex.quote(root)}")


def test_on_the_login_node_with_no_ssh(account):
    account.install_jobterm()
    account.write(".config/jobterm/config.toml", "[local]\npoll = 1\n")
    command = "sh -c 'echo $MINE on $SLURMD_NODENAME'"
    out = account.run(f"MINE=a,b bin/jobterm run --backend slurm --wait --json -- {command}")
    [job] = json.loads(out)
    assert (job["state"], job["remote"], job["backend"]) == ("done", None, "slurm")
    assert account.run("bin/jobterm logs 1") == f"a,b on {job['host']}\n"

    account.write("own.sh", "#!/bin/bash\nmine\n")
    account.write("both.toml", 'job = [{ command = "mine" }, { script = "own.sh" }]')
    exported = "mine() { echo function; }; export -f mine; PYTHONPATH=~/lib python3 -m jobterm"
    account.run(f"bash -c '{exported} launch both.toml --backend slurm --wait'")
    assert [account.run(f"bin/jobterm logs {n}") for n in (2, 3)] == ["function\n"] * 2


def test_resources_become_options_and_a_sweep_an_array(laptop, account):
    laptop.launch("""
        [[job]]
        command = ["echo", "{seed}"]
        sweep = { seed = "1..3" }
        max_parallel = 2
        gpus = 2
        gpu_type = "a100"
        cpus = 6
        memory = "10G"
        time = "90m"
        slurm = { partition = "closed", constraint = "nvd", comment = "a, 'b'" }
    """)
    [(base, _), *_] = ids = [job["scheduler_id"].split("_") for job in laptop.jobs()]
    assert ids == [[base, "0"], [base, "1"], [base, "2"]]
    shown = account.run(f"scontrol show job {base}")
    for part in ("gpu:a100:2", "CPUs/Task=6", "MinMemoryNode=10G", "TimeLimit=01:30:00"):
        assert part in shown
    for part in ("Features=nvd", "ArrayTaskThrottle=2", "Comment=a, 'b' jobterm:"):
        assert part in shown
    listed(laptop, lambda jobs: jobs["1"]["reason"].startswith("its partition is down"))


def test_a_dry_run_prints_the_scripts_and_touches_nothing(laptop, account):
    laptop.write(
        "q.toml",
        """
        [[job]]
        name = "fit"
        command = "python fit.py {seed}"
        sweep = { seed = "1..4" }
        gpus = 1
        env = { API_TOKEN = "hunter2hunter2" }
        [[job]]
        command = "make report"
        wait_for = [{ file = "go" }]
        """,
    )
    out = laptop("launch", "q.toml", "--dry-run", "--wrapper").stdout
    for part in ("sbatch --array=0-3", "--gres=gpu:1", "afterany:<fit>", "#!/bin/sh", "/go"):
        assert part in out
    assert "hunter2" not in out
    assert (laptop.jobs(), squeue(account)) == ([], {})
    assert ROOT not in account.run("ls")
    key = laptop.job(laptop.sh("true", *NEVER))["scheduler_id"]
    assert f"afterok:{key} " in laptop("run", "--dry-run", "--after", 1, "--", "true").stdout


def test_a_refusal_is_in_sbatchs_words(laptop):
    refused = laptop("run", "--slurm", "partition=nowhere", "--", "true", code=1)
    assert "invalid partition specified: nowhere" in refused.stderr
    assert laptop.states() == ["failed"]
    laptop("resume", 1, "--slurm", "partition=cpu")
    assert laptop.reaches(1)["state"] == "done"


def test_a_job_that_slurm_rejects_is_not_also_listed_as_another_job(laptop, account):
    laptop("run", "--gpus", "64", "--", "true", code=1)
    account.run("sbatch --gres=gpu:64 -J by-hand --wrap true", check=False)

    def assert_listed_once():
        marker = account.run("sbatch --parsable -p closed -J marker --wrap true").strip()
        jobs = listed(laptop, lambda jobs: f"slurm:{marker}" in jobs).values()
        failed = [(job["id"], job["name"]) for job in jobs if job["state"] == "failed"]
        assert sorted(failed, key=str) == [(1, "true"), (None, "by-hand")]

    assert_listed_once()
    # Once the queue has forgotten them, only accounting has them.
    until(lambda: not account.run("squeue --me -h -t FAILED"), patience=120)
    assert_listed_once()


def test_what_is_free_in_each_partition(laptop):
    laptop.sh("sleep 200", "--gpus", "1", "--gpu-type", "v100")
    laptop.reaches(1, "running", patience=180)
    offers = laptop.json("gpus", *REMOTE, "--backend", "slurm")
    by_place = {(offer["name"], offer["gpu_type"]): offer for offer in offers}
    assert by_place["gpu", "v100"]["gpus_total"] == 2 > by_place["gpu", "v100"]["gpus_free"]
    assert (by_place["closed", "a100"]["gpus_free"], by_place["closed", "a100"]["note"]) == (
        0,
        "down",
    )
    assert until(lambda: laptop.job(1)["gpu_ids"]) in ([0], [1])


@pytest.mark.parametrize("option", ["partiton=gpu", "sockets-per-node=x"])
def test_an_option_that_sbatch_does_not_take_fails_the_job_in_its_words(
    jobterm, cluster, remote_folder, option
):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"')
    said = jobterm("run", "--remote", "cluster", "--slurm", option, "--", "true", code=1).stderr
    assert "0 queued, 1 refused" in said
    assert option.partition("=")[0] in said.partition("sbatch refused it")[2]
    assert jobterm.states() == ["failed"]
