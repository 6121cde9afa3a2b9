"""A config with a mistake, while jobs run."""

import pytest

from tests.guarantees.helpers import await_idle, delete, running_job, stop_runner
from tests.harness import until

WARNING = "the last good settings hold"


def mistype(jobterm):
    good = jobterm.config.read_text()
    jobterm.config.write_text(f"{good}\ncpu = 3\n")
    return good


def test_the_last_good_settings_hold_here(jobterm):
    jobterm.configure(local="cpus = 1")
    first, second = running_job(jobterm), jobterm.sh("true")
    good = mistype(jobterm)
    stop_runner(jobterm)
    delete(jobterm.home / "cache")
    said = jobterm("ls").stderr
    assert said.count(WARNING) == 1 and "unknown key 'cpu'" in said
    until(jobterm.runner)
    jobterm.waits_because(second, "0 of 1 free")
    assert "unknown key 'cpu'" in jobterm("run", "--", "true", code=2).stderr
    assert WARNING in jobterm("cancel", first).stderr
    assert jobterm.reaches(second)["started"] >= jobterm.job(first)["ended"]
    jobterm.config.write_text(good)
    assert WARNING not in jobterm("ls").stderr


@pytest.mark.cluster
@pytest.mark.parametrize("backend", ["direct", "slurm", "condor"])
def test_a_remote_that_only_the_config_names_is_still_reached(jobterm, cluster, backend):
    jobterm.use_cluster(cluster.ssh_config, "big", more=f'host = "cluster"\nbackend = "{backend}"')
    job_id = jobterm.sh("sleep 600", "--remote", "big")
    mistype(jobterm)
    stop_runner(jobterm)
    jobterm.reaches(job_id, "running")
    said = jobterm("cancel", job_id).stderr
    assert WARNING in said and "once it answers" not in said
    await_idle(jobterm)
    assert jobterm.states() == ["cancelled"]
