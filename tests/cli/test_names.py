"""A name means this project's jobs."""

import subprocess

import pytest

QUEUE = '[[job]]\nname = "train"\ncommand = "echo saved > {run_dir}/last.pt"'


@pytest.fixture(params=["plain folders", "git"])
def projects(request, tmp_path):
    folders = [tmp_path / name for name in "abc"]
    for folder in folders:
        (folder / "below").mkdir(parents=True)
        (folder / "queue.toml").write_text(QUEUE)
        if request.param == "git":
            subprocess.run(["git", "init", "-q", folder], check=True)
    return folders


@pytest.mark.parametrize("where", [".", "below"])
def test_cancel_and_clean_leave_another_projects_jobs_alone(jobterm, projects, where):
    a, b, _ = projects
    for folder in (a, b):
        jobterm("launch", "queue.toml", "--hold", cwd=folder)
    assert "another project" not in jobterm("cancel", "queue", cwd=a / where).stderr
    assert jobterm.states() == ["cancelled", "held"]
    jobterm("release", "train", cwd=b / where)
    jobterm("wait", 2)
    jobterm("clean", "train", "--yes", cwd=a / where)
    assert [job["id"] for job in jobterm.jobs()] == [2]


def test_another_projects_name_is_used_and_named_where_this_one_has_none(jobterm, projects):
    a, b, c = projects
    for folder in (a, b):
        jobterm("launch", "queue.toml", "--wait", cwd=folder)
    for word, folder in (("train", c), ("last", a)):
        done = jobterm("logs", word, cwd=folder)
        assert f"'{word}' means 2, in another project: {b}" in done.stderr
    assert "another project" in jobterm("run", "--after=train", "--", "true", cwd=c).stderr


def test_a_job_that_works_elsewhere_is_the_project_of_its_launch(jobterm, projects):
    a, b, c = projects
    jobterm("launch", "queue.toml", "--hold", "--cwd", c, cwd=a)
    jobterm("launch", "queue.toml", "--hold", cwd=b)
    assert [job["id"] for job in jobterm.json("ls", "train", cwd=a)] == [1]
