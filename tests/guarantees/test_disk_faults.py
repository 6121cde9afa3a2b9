"""Files that cannot be written, are torn, or are gone."""

import shutil
from pathlib import Path

import pytest

from tests.guarantees.helpers import await_idle, delete, job_file, running_job, runs_of, stop_runner
from tests.harness import is_alive, until


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("harm", "mend", "cause"),
    [("fill", "empty", "No space left"), ("protect", "unprotect", "Read-only")],
)
def test_an_unwritable_state_folder_loses_nothing(state_disk, jobterm, harm, mend, cause):
    first = running_job(jobterm, "--cpus", 4, then="exit 3")
    second = jobterm.sh("echo x >> next.ran")
    getattr(state_disk, harm)()
    for argv in (["run", "--", "true"], ["cancel", second]):
        said = jobterm(*argv, code=1).stderr
        assert cause in said and str(jobterm.home) in said
    assert "cannot be written" in jobterm("doctor", code=1).stdout
    jobterm.write("go")
    until(lambda: not is_alive(int(jobterm.read("go.ran"))))
    assert jobterm.states() == ["running", "queued"]
    getattr(state_disk, mend)()
    jobterm("wait", second)
    assert [(job["id"], job["exit_code"]) for job in jobterm.jobs()] == [(first, 3), (second, 0)]
    assert runs_of(jobterm, "go") == runs_of(jobterm, "next") == 1


@pytest.mark.cluster
def test_a_job_can_be_stopped_on_a_full_disk_with_no_cache_to_give_up(state_disk, jobterm):
    job_id = running_job(jobterm)
    delete(jobterm.home / "cache")
    state_disk.fill()
    assert "jobterm signal" in jobterm("cancel", job_id, code=1).stderr
    jobterm("signal", "TERM", job_id)
    until(lambda: not is_alive(int(jobterm.read("go.ran"))))
    state_disk.empty()
    assert jobterm.reaches(job_id)["state"] == "failed"


@pytest.mark.cluster
def test_jobs_wait_for_room_for_their_run_folders(disk, jobterm):
    disk.fill()
    jobterm("run", "--runs-dir", disk.folder, "--sweep", "n=1..3", "--", "echo", "{n}")
    until(lambda: f"no room in {disk.folder}" in jobterm("ls").stderr)
    disk.empty()
    jobterm("wait", "1-3")
    assert [job["attempt"] for job in jobterm.jobs()] == [1, 1, 1]


@pytest.mark.cluster
def test_clean_makes_room_on_a_full_disk(state_disk, jobterm):
    jobterm("run", "--wait", "--", "head", "-c", 500_000, "/dev/zero")
    await_idle(jobterm)
    state_disk.fill()
    jobterm("clean", "--yes", 1)
    assert jobterm.ids("run", "--wait", "--", "true") == [2]


def test_a_torn_file_is_reported_and_kept_and_holds_up_only_what_needs_it(jobterm):
    running = running_job(jobterm, "--cpus", 4)
    torn = jobterm.sh("true")
    needy, other = jobterm.sh("true", "--after", torn), jobterm.sh("true")
    whole = {each: job_file(jobterm, each).read_bytes() for each in (running, torn)}
    for job_id, data in whole.items():
        job_file(jobterm, job_id).write_bytes(data[: data.rindex(b"\n[")])
    jobterm.write("go")
    assert jobterm.reaches(other)["state"] == "done"
    assert f"after {torn}, whose file cannot be read" in jobterm.job(needy)["reason"]
    for said in (jobterm("ls").stderr, jobterm("doctor", code=1).stdout):
        assert str(job_file(jobterm, torn)) in said
    jobterm("cancel", torn, code=1)
    for job_id, data in whole.items():
        assert data.startswith(job_file(jobterm, job_id).read_bytes())
        job_file(jobterm, job_id).write_bytes(data)
    jobterm("wait", "--timeout", "60s", running, needy)
    assert runs_of(jobterm, "go") == 1


def test_a_time_limit_holds_for_a_job_whose_file_is_torn(jobterm):
    job_id = running_job(jobterm, "--time", "3s")
    job_file(jobterm, job_id).write_text("")
    until(lambda: not is_alive(int(jobterm.read("go.ran"))))


def test_caches_and_indexes_can_be_deleted_or_garbled_at_any_time(jobterm):
    running_job(jobterm, "--cpus", 4)
    jobterm("run", "--sweep", "n=1..6", "--shell", "--", "echo {n} >> next.ran")
    for path in jobterm.home.glob("cache/*/*"):
        path.write_bytes(b"\n2 [\0\xff")
    (jobterm.home / "next-id").write_text("3\n")  # as from an older backup
    assert jobterm.states() == ["running", *["queued"] * 6]
    assert jobterm.sh("true") == 8
    for name in ("cache", "live"):
        shutil.rmtree(jobterm.home / name, ignore_errors=True)
    for name in ("changes", "next-id"):
        (jobterm.home / name).unlink()
    assert jobterm.sh("true") == 9
    jobterm.write("go")
    jobterm("wait", "1-9")
    assert sorted(jobterm.read("next.ran").split()) == list("123456")


def test_a_deleted_state_folder_ends_no_job_and_taints_no_new_one(jobterm):
    old = running_job(jobterm, then="touch ended; exit 3")
    delete(jobterm.home)
    assert "there is no job" in jobterm("show", old, code=2).stderr
    # With the same name too, and within the same second, the two would share a run folder.
    assert running_job(jobterm, "--name", "new", name="new") == old
    jobterm.write("go")
    until((jobterm.project / "ended").exists)
    jobterm.write("new")
    assert jobterm.reaches(old)["exit_code"] == 0


def test_a_deleted_cwd_or_environment_fails_that_job_alone(jobterm):
    (jobterm.project / "sub").mkdir()
    ids = [jobterm.sh("true", "--hold", *flags) for flags in (["--cwd", "sub"], [], [])]
    (jobterm.project / "sub").rmdir()
    job_file(jobterm, ids[1]).with_name("environment.json").unlink()
    jobterm("release", *ids)
    jobterm("wait", *ids, code=1)
    homeless, bare, other = jobterm.jobs()
    assert "sub is gone" in homeless["reason"] and "launch it again" in bare["reason"]
    assert other["state"] == "done"


@pytest.mark.parametrize(("watched", "outcome"), [(True, ("failed", 3)), (False, ("lost", None))])
def test_a_job_whose_run_folder_and_log_are_deleted_is_not_run_again(jobterm, watched, outcome):
    job_id = running_job(jobterm, then="exit 3")
    folder = Path(jobterm.job(job_id)["run_dir"])
    if not watched:
        stop_runner(jobterm)
    delete(folder)
    jobterm.write("go")
    await_idle(jobterm)
    job = jobterm.reaches(job_id)
    assert (job["state"], job["exit_code"]) == outcome and runs_of(jobterm, "go") == 1
    assert str(folder) in jobterm("logs", job_id, code=None).stderr


def test_an_unusable_state_path_gets_a_message(jobterm):
    jobterm.home.write_text("a file is in the way")
    assert str(jobterm.home) in jobterm("run", "--", "true", code=1).stderr
    assert "JOBTERM_HOME" in jobterm("doctor", code=1).stdout
