"""Connections and answers that are lost."""

from pathlib import Path

import pytest

from tests.backends.slurm.end_to_end.helpers import (
    NEVER,
    REMOTE,
    blocked_on,
    connect,
    lines_of,
    listed,
    squeue,
)
from tests.harness import until

QUEUE = """
    [[job]]
    command = "echo {id} >> ~/ran"
    sweep = { n = [1, 2] }
    [[job]]
    command = "echo {id} >> ~/ran"
"""
TIMED_OUT = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"


def assert_each_ran_once(laptop, account):
    laptop("wait", "1-3")
    assert sorted(lines_of(account, "ran")) == ["1", "2", "3"]
    accounted = "sacct -nX -S now-1hour -o JobID"
    ours = sorted(job["scheduler_id"] for job in laptop.jobs())
    until(lambda: sorted(account.run(accounted).split()) == ours, lambda: account.run(accounted))


@pytest.mark.parametrize("order", ['real "$@"; pause', 'pause; real "$@"'])
def test_a_cut_during_submit(laptop, account, relay, order):
    account.wrap("sbatch", f"pause() {{ ! mkdir ~/begun || {blocked_on('cut')}; }}\n{order}")
    laptop.write("queue.toml", QUEUE)
    with laptop.start("launch", "queue.toml") as launch:
        until(lambda: "begun" in account.run("ls"))
        relay.cut()
        launch.communicate()
    assert laptop.states() == ["queued"] * 3
    relay.restore()
    listed(laptop, bool)  # while the first submitter is still at work
    account.run("touch cut")
    assert_each_ran_once(laptop, account)


def test_sbatch_times_out_and_submits_all_the_same(laptop, account):
    account.wrap("sbatch", f'real "$@" >/dev/null; echo "{TIMED_OUT}" >&2; exit 1')
    laptop.launch(QUEUE)
    assert_each_ran_once(laptop, account)


def test_a_submission_that_arrives_after_it_was_given_up_on_does_not_run(laptop, account):
    late = f"""({blocked_on("given-up")}; real "$@" >~/late) </dev/null >/dev/null 2>&1 &"""
    account.wrap("sbatch", f'rm ~/bin/sbatch; {late}\necho "{TIMED_OUT}" >&2; exit 1')
    laptop.launch(QUEUE)
    laptop("wait", "1-3")
    account.run("touch given-up")
    until(lambda: lines_of(account, "late") and not squeue(account))
    assert sorted(lines_of(account, "ran")) == ["1", "2", "3"]


def test_a_held_job_stays_held_through_a_submission_that_was_lost(laptop, account):
    account.wrap("sbatch", f'rm ~/bin/sbatch; echo "{TIMED_OUT}" >&2; exit 1')
    laptop.sh("true", "--hold")
    key = listed(laptop, lambda jobs: jobs["1"]["scheduler_id"])["1"]["scheduler_id"]
    assert (laptop.states(), squeue(account, "Reason")) == (["held"], {key: ["JobHeldUser"]})


def test_a_failed_poll_changes_no_job(laptop, account, relay):
    laptop.sh(blocked_on("go"))
    laptop.reaches(1, "running")
    account.wrap("squeue", "echo 'slurm_load_jobs error: Socket timed out' >&2; exit 1")
    until(lambda: "Socket timed out" in laptop("ls", *REMOTE, code=None).stderr)
    assert laptop.states() == ["running"]

    relay.cut()
    account.run("rm bin/squeue; touch go")
    until(lambda: not squeue(account))
    assert " ago" in laptop("ls").stderr
    assert laptop.states() == ["running"]
    relay.restore()
    assert laptop.reaches(1)["state"] == "done"


def test_a_refused_login_a_changed_key_and_a_wrong_host_get_one_line(
    laptop, account, relay, cluster
):
    def complaint():
        [line] = laptop("run", "--", "true", code=1).stderr.splitlines()
        return line

    account.run("rm .ssh/authorized_keys")
    assert "refused" in complaint()
    other_key = " ".join(Path(f"{cluster.key}.pub").read_text().split()[:2])
    Path(relay.ssh_config).with_name("known_hosts").write_text(
        f"[127.0.0.1]:{relay.port} {other_key}\n"
    )
    assert "ssh-keygen" in complaint()
    relay.close()
    assert "cluster" in complaint()
    assert laptop.jobs() == []


def test_wait_says_why_no_news_comes(laptop, relay):
    laptop.sh("true", *NEVER)
    relay.close()
    until(lambda: "Cannot reach" in laptop("wait", 1, "--timeout", "0.1s", code=124).stderr)


def test_a_runner_that_cannot_log_in_holds_back_no_command_that_can(laptop, account, relay):
    connect(laptop, account, relay, poll=3600)
    broken = {"JOBTERM_SSH_CONFIG": str(laptop.project / "absent")}
    laptop.sh("sleep 600", "--remote", "local", env=broken)  # its launch starts the runner
    job = laptop.sh("true")
    until(lambda: "absent" in laptop("ls").stderr)
    until(lambda: not squeue(account))
    laptop("wait", job, "--timeout", "60s")
