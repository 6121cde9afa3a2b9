"""Functions on the test bed, which has this Python but neither jobterm nor cloudpickle."""

import getpass
import os
import sys
import time

import pytest

import jobterm as api
from tests.harness import until

KINDS = {
    "host": {"backend": "direct"},
    "slurm": {"backend": "slurm"},
    "condor": {"backend": "condor"},
    "transfer": {"backend": "condor", "condor": {"should_transfer_files": "YES"}},
}


@pytest.fixture(autouse=True)
def on_the_cluster(jobterm, cluster, remote_folder, monkeypatch):
    jobterm.use_cluster(cluster.ssh_config, more=f"root = '{remote_folder}'")
    monkeypatch.setenv("JOBTERM_SSH_CONFIG", cluster.ssh_config)


@pytest.mark.parametrize("kind", KINDS)
def test_values_and_exceptions_come_back(jobterm, cluster, monkeypatch, kind):
    jobterm.write(f"own_{kind}.py", "def invert(x): return 1 / x")
    monkeypatch.syspath_prepend(jobterm.project)
    invert = __import__(f"own_{kind}").invert

    def call(x):
        return invert(x), getpass.getuser(), os.getenv("SLURM_ARRAY_JOB_ID"), b"x" * 10**x

    with api.Executor(remote="cluster", python=cluster.same_python(), **KINDS[kind]) as pool:
        zero, small, large = pool.submit_all(call, [0, 1, 7])
    assert small.result()[:2] == (1, "student")
    assert large.result()[3] == b"x" * 10**7
    assert small.result()[2] == large.result()[2] and bool(small.result()[2]) == (kind == "slurm")
    assert "in invert" in str(zero.exception().__cause__)
    assert isinstance(zero.exception(), ZeroDivisionError)
    assert api.job(small.job.id).result() == small.result()


def test_a_call_that_has_started_since_the_last_poll_is_not_cancelled(
    jobterm, cluster, remote_folder
):
    def call():
        open(f"{remote_folder}/begun", "w").close()
        while not os.path.exists(f"{remote_folder}/go"):
            time.sleep(0.1)
        return "whole"

    jobterm.use_cluster(cluster.ssh_config, poll=3600, more=f"root = '{remote_folder}'")
    jobterm("ls", "--remote", "cluster")  # so that no poll is due
    with api.Executor(remote="cluster", python=cluster.same_python()) as pool:
        future = pool.submit(call)
        until(lambda: cluster.run(f"ls {remote_folder}/begun", check=False))
        was_cancelled = future.cancel()
        cluster.run(f"touch {remote_folder}/go")
    assert not was_cancelled and future.result() == "whole"


def test_a_map_can_be_packed(cluster):
    with api.Executor(remote="cluster", python=cluster.same_python(), pack=1) as pool:
        found = list(pool.map(lambda x: (x, os.environ["SLURM_JOB_ID"]), range(4)))
    assert [x for x, _ in found] == [0, 1, 2, 3] and len({worker for _, worker in found}) == 1


@pytest.mark.skipif(sys.version_info[:2] == (3, 13), reason="the test bed has this Python too")
def test_the_clusters_own_python_of_another_version_is_named(cluster):
    with api.Executor(remote="cluster", backend="direct") as pool:
        error = pool.submit(abs, -1).exception()
    assert isinstance(error, api.JobFailed) and "3.13" in str(error)
