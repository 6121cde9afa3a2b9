import tempfile

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on
from tests.testbed.fixtures import TWO_FACTOR_CODE


@pytest.fixture
def hosts(jobterm, cluster):
    jobterm.use_cluster(cluster.ssh_config, "cluster", "cluster-2fa")
    yield
    for host in ("cluster", "cluster-2fa"):
        jobterm("logout", host)


def test_one_code_serves_later_commands_until_logout(jobterm, hosts):
    assert "password or a code" in jobterm("login", "cluster-2fa", code=1).stderr
    with Terminal(jobterm, "login", "cluster-2fa") as terminal:
        terminal.answer("Password:", TWO_FACTOR_CODE)
        assert terminal.exit_code() == 0, terminal.text
        assert "Logged in to cluster-2fa" in terminal.text
        assert TWO_FACTOR_CODE not in terminal.text
    jobterm("gpus", "--remote", "cluster-2fa", "--backend", "slurm")
    assert "Logged out" in jobterm("logout", "--remote", "cluster-2fa").stderr
    assert "password or a code" in jobterm("gpus", "--remote", "cluster-2fa", code=1).stderr
    assert "no connection open" in jobterm("logout", "cluster-2fa").stderr


@pytest.mark.parametrize("differing", ["JOBTERM_HOME", "XDG_RUNTIME_DIR"])
def test_the_runner_shares_a_login_made_in_another_environment(jobterm, hosts, tmp_path, differing):
    jobterm.home = tmp_path / "jobterm"
    jobterm.env |= {"XDG_STATE_HOME": str(tmp_path), "JOBTERM_HOME": str(jobterm.home)}
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        jobterm.env["XDG_RUNTIME_DIR"] = runtime
        jobterm.sh(blocked_on("never"))
        del jobterm.env[differing]
        with Terminal(jobterm, "login", "cluster-2fa") as terminal:
            terminal.answer("Password:", TWO_FACTOR_CODE)
            assert terminal.exit_code() == 0, terminal.text
        job_id = jobterm.sh("true", "--remote", "cluster-2fa", "--backend", "direct")
        assert jobterm.reaches(job_id)["state"] == "done"  # a plain `ls` opens no connection


def test_a_host_that_asks_nothing_needs_no_terminal(jobterm, hosts):
    assert "Logged in" in jobterm("login", "cluster").stderr
    assert "Logged out" in jobterm("logout", "cluster").stderr


def test_it_needs_one_remote(jobterm):
    assert "name a remote" in jobterm("login", code=2).stderr
    assert "name a remote" in jobterm("logout", "local", code=2).stderr
    assert "is not a host" in jobterm("login", "two words", code=2).stderr
