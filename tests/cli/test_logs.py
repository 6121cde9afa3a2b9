import pytest


def test_an_earlier_attempts_log_is_named_as_that(jobterm):
    job_id = jobterm.sh("echo first; exit 1")
    jobterm.reaches(job_id)
    assert jobterm("logs", job_id).stderr == ""
    jobterm("hold", "--all")
    jobterm("resume", job_id)
    done = jobterm("logs", job_id)
    assert done.stdout == "first\n"
    assert "that is attempt 1 of job 1; the next is queued" in done.stderr


@pytest.mark.parametrize("verb", ["logs", "show"])
def test_word_of_a_job_that_waits_in_a_scheduler_comes_with_its_age(jobterm, cluster, verb):
    jobterm.use_cluster(cluster.ssh_config)
    job_id = jobterm.sh("true", "--remote", "cluster", "--hold")
    jobterm("ls", "--remote", "cluster")
    assert "Slurm on cluster: as of " in jobterm(verb, job_id).stderr
