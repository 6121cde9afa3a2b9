"""Files that cannot be written, are torn, or are gone."""

import shutil
from pathlib import Path

import pytest

from tests.guarantees.helpers import await_idle, delete, job_file, running_job, runs_of, stop_runner
from tests.harness import is_alive, until


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("harm", "mend", "cause", "listed"),
    [
        ("fill", "empty", "No space left", "is full"),
        ("protect", "unprotect", "Read-only", "is read-only"),
    ],
)
def test_an_unwritable_state_folder_loses_nothing(state_disk, jobterm, harm, mend, cause, listed):
    first = running_job(jobterm, "--cpus", 4, "--runs-dir", "runs", then="exit 3")
    second = jobterm.sh("echo x >> next.ran")
    getattr(state_disk, harm)()
    for argv in (["run", "--", "true"], ["hold", second]):
        said = jobterm(*argv, code=1).stderr
        assert cause in said and str(jobterm.home) in said
    assert "cannot be written" in jobterm("doctor", code=1).stdout
    assert listed in jobterm("ls").stderr
    jobterm.write("go")
    assert jobterm.reaches(first)["exit_code"] == 3
    assert jobterm.states() == ["failed", "queued"]
    getattr(state_disk, mend)()
    jobterm("wait", second)
    assert [(job["id"], job["exit_code"]) for job in jobterm.jobs()] == [(first, 3), (second, 0)]
    assert runs_of(jobterm, "go") == runs_of(jobterm, "next") == 1
    assert listed not in jobterm("ls").stderr


@pytest.mark.cluster
@pytest.mark.parametrize("runner", ["alive", "dead"])
def test_cancel_and_clean_get_out_of_a_disk_that_a_log_keeps_full(state_disk, jobterm, runner):
    flood = "while :; do printf %04096d 0; done"
    hog, victim = running_job(jobterm, then=flood), running_job(jobterm, name="end", then="exit 3")
    waiting = jobterm.sh("true", "--cpus", 4)
    unwanted = jobterm.ids("run", "--cpus", 4, "--sweep", "n=1..5", "--", "echo", "{n}")
    if runner == "dead":
        stop_runner(jobterm)
    jobterm.write("go")
    until(lambda: not shutil.disk_usage(state_disk.folder).free)
    assert "is full" in jobterm("ls").stderr
    jobterm.write("end")
    assert jobterm.reaches(victim)["exit_code"] == 3
    jobterm("cancel", *unwanted, hog)
    assert jobterm.states(hog, *unwanted) == ["cancelled"] * 6
    jobterm.waits_because(waiting, "until the state folder can be written")
    jobterm("clean", "--yes", hog)
    jobterm("wait", waiting)
    assert "is full" not in jobterm("ls").stderr


@pytest.mark.cluster
@pytest.mark.parametrize("backend", ["direct", "slurm", "condor"])
def test_a_remote_job_can_be_cancelled_on_a_full_disk(state_disk, jobterm, cluster, backend):
    jobterm.use_cluster(cluster.ssh_config)
    slow_to_end = "trap 'sleep 2; exit 1' TERM; sleep 600 & wait"
    job_id = jobterm.sh(slow_to_end, "--remote", "cluster", "--backend", backend)
    jobterm.reaches(job_id, "running")
    state_disk.fill()
    jobterm("cancel", job_id)
    assert jobterm.reaches(job_id)["state"] == "cancelled"


@pytest.mark.cluster
def test_a_job_can_be_stopped_on_a_full_disk_with_nothing_to_give_up(state_disk, jobterm):
    job_id = running_job(jobterm)
    delete(jobterm.home / "cache")
    delete(jobterm.home / "reserve")
    state_disk.fill()
    assert "jobterm signal" in jobterm("cancel", job_id, code=1).stderr
    jobterm("signal", "TERM", job_id)
    assert jobterm.reaches(job_id)["state"] == "failed"
    state_disk.empty()
    await_idle(jobterm)
    assert jobterm.states() == ["failed"]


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


@pytest.mark.parametrize(
    ("held", "reason"),
    [(["--lock", "db"], "is held by 1"), (["--cpus", 3], "1 of 4 free"), (["--gpus", 2], "GPU")],
)
def test_a_running_job_whose_file_is_torn_keeps_what_it_holds(jobterm, gpus, held, reason):
    first = running_job(jobterm, *held, then="echo first >> order")
    second = jobterm.sh("echo second >> order", *held)
    job_file(jobterm, first).write_text("torn")
    (jobterm.home / "changes").unlink()  # so that the runner reads every file again
    for _ in range(2):
        jobterm.reaches(jobterm.sh("true", "--gpus", int("--cpus" in held)))  # a plan was made
        job = jobterm.job(second)
        assert job["state"] == "queued" and reason in job["reason"]
        stop_runner(jobterm)
    jobterm("ls")
    jobterm.write("go")
    until(lambda: "second" in jobterm.read("order"))
    assert jobterm.read("order").split() == ["first", "second"]


def test_a_file_that_is_mended_after_the_runner_has_left_is_noticed(jobterm):
    job_id = running_job(jobterm)
    whole = job_file(jobterm, job_id).read_bytes()
    job_file(jobterm, job_id).write_text("torn")
    jobterm.write("go")
    await_idle(jobterm)
    job_file(jobterm, job_id).write_bytes(whole)
    assert jobterm.reaches(job_id)["state"] == "done"


def test_a_time_limit_holds_for_a_job_whose_file_is_torn(jobterm, clock):
    job_id = running_job(jobterm, "--time", "1h")
    job_file(jobterm, job_id).write_text("")
    clock.advance(3600)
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
