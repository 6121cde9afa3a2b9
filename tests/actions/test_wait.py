from tests.guarantees.helpers import job_file


def test_it_gives_up_behind_a_job_that_cannot_be_read(jobterm):
    torn = jobterm.sh("true", "--hold")
    needy = jobterm.sh("true", "--after", torn)
    last = jobterm.sh("true", "--after", needy)
    job_file(jobterm, torn).write_text("[")
    assert "cannot be read" in jobterm("wait", needy, "--timeout", "60s", code=1).stderr
    jobterm("wait", last, "--timeout", "60s", code=1)
