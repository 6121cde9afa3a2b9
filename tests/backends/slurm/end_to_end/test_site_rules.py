"""Sites with rules of their own: Slurm's real limits, and `tests/testbed/job_submit.lua`."""

import tomllib

import pytest

from tests.backends.slurm.end_to_end.accounts import Account
from tests.backends.slurm.end_to_end.helpers import NEVER, blocked_on, connect, squeue
from tests.harness import until


@pytest.fixture
def strict(cluster, relay, jobterm):
    account = Account(cluster, "strict")
    scratch = f"/var/tmp/{account.name}"
    account.run(f"mkdir {scratch}; echo export SCRATCH={scratch} >> .profile")
    connect(jobterm, account, relay)
    yield account
    account.close()
    cluster.root("rm", "-rf", scratch)


def suggested(jobterm):
    findings = jobterm.json("doctor", "--remote", "cluster", code=None)
    return next(each["config"] for each in findings if each.get("config"))


def add_setting(jobterm, line):
    jobterm.config.write_text(jobterm.config.read_text().replace("poll =", f"{line}\npoll ="))


def counted(account, command):
    account.wrap(command, f'real "$@"; code=$?; echo $code >> ~/{command}-codes; exit $code')
    return lambda: account.run(f"cat {command}-codes").split()


def test_doctor_prints_the_config_with_which_a_strict_site_works(jobterm, strict):
    flags = ("--gpus", 1, "--memory", "1G", "--sweep", "n=1,2")
    assert "name one with --account" in jobterm("run", *flags, "--", "true", code=1).stderr
    config = suggested(jobterm)
    assert tomllib.loads(config)["remote"]["cluster"] == {
        "account": "strict",
        "root": f"/var/tmp/{strict.name}/jobterm",
        "omit": ["mem"],
        "arrays": False,
        "gpu_option": "gpus",
    }
    jobterm.configure(f'[defaults]\nremote = "cluster"\n{config}poll = 1')
    ids = jobterm.ids("run", *flags, "--wait", "--shell", "--", "echo $CUDA_VISIBLE_DEVICES")
    assert all(jobterm.log(each).strip().isdigit() for each in ids)
    assert (
        "in the config, as below" not in jobterm("doctor", "--remote", "cluster", code=None).stdout
    )


def test_doctor_finds_a_root_that_the_nodes_cannot_write(laptop, account, cluster):
    root, scratch = f"/read-only-on-nodes/{account.name}", f"/scratch/{account.name}"
    account.run(f"mkdir {root} {scratch}")
    laptop.configure(f'[remote.cluster]\nbackend = "slurm"\nroot = "{root}/jobterm"')
    assert "compute nodes" not in laptop("doctor", code=None).stdout  # which queues no job
    said = laptop("doctor", "--remote", "cluster", code=1).stdout
    assert f"compute nodes cannot write {root}" in said and f'root = "{scratch}/jobterm"' in said
    assert laptop.json("ls", "--all", "--remote", "cluster") == []
    cluster.root("rmdir", root, scratch)


def test_a_cap_is_found_and_kept_without_a_refused_call(laptop, account):
    account.limit("general", "MaxSubmitJobs=3")
    assert "max_submitted = 3" in suggested(laptop)
    add_setting(laptop, "max_submitted = 3")
    codes = counted(account, "sbatch")
    ids = laptop.ids("run", "--sweep", "n=1..7", "--shell", "--", blocked_on("go"))
    laptop.waits_because(ids[-1], "limit on queued jobs")
    assert len(squeue(account)) == 3
    account.run("touch go")
    laptop("wait", *ids)
    assert set(codes()) == {"0"}


def test_a_cap_that_is_not_configured_is_learnt(laptop, account):
    account.limit("general", "MaxSubmitJobs=2")
    refusals, polls = counted(account, "sbatch"), counted(account, "sacct")
    laptop("run", "--sweep", "n=1..64", *NEVER, "--", "true")
    until(lambda: account.run("find . -name cap", check=False).strip() and len(polls()) > 4)
    before = len(refusals()), len(polls())
    until(lambda: laptop("ls", "--remote", "cluster") and len(polls()) >= before[1] + 6)
    assert len(refusals()) - before[0] <= len(polls()) - before[1] + 1


def test_a_launch_that_can_never_start_says_so(laptop):
    said = laptop("run", "--time", "3d", "--", "true").stderr
    assert "cannot start as things stand: the partition cpu allows at most 2-00:00:00" in said
    said = laptop("run", "--time", "2h", "--account", "capped", "--", "true").stderr
    assert "the QOS capped allows at most 01:00:00" in said
    assert "cannot start" not in laptop("run", "--time", "1h", "--", "true").stderr


def test_a_script_names_its_cluster(laptop):
    laptop.write("own.sh", "#!/bin/sh\n#SBATCH --clusters=testbed\necho $SLURM_CLUSTER_NAME\n")
    assert 'set `cluster = "testbed"`' in laptop("launch", "own.sh", code=2).stderr
    add_setting(laptop, 'cluster = "testbed"')
    [job] = laptop.ids("launch", "own.sh", "--wait")
    assert laptop.log(job) == "testbed\n"
    waiting = laptop.sh("true", *NEVER)
    laptop("cancel", waiting)
    assert laptop.reaches(waiting)["state"] == "cancelled"


def test_a_dry_run_shows_the_users_lines_and_the_wrapper_on_request(laptop):
    flags = ("--setup", "module load x", "-p", "gpu", "--", "true")
    short = laptop("run", "--dry-run", *flags).stdout
    assert "    module load x\n" in short and "--partition=gpu" in short
    assert len(short.splitlines()) < 12
    assert "JOBTERM_ATTEMPT" in laptop("run", "--wrapper", *flags).stdout
    assert laptop.jobs() == []
