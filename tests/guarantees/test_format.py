"""What an earlier or a later release stored. The folder of format 1 is never regenerated."""

import json
import re
from pathlib import Path

import pytest
import tomli
import tomli_w

from jobterm.core.store import codec
from tests.guarantees.helpers import await_idle, contents, job_file, running_job, stop_runner

FIXTURE = Path(__file__).with_name("format-1")
LISTED = json.loads((FIXTURE / "listing.json").read_text())


@pytest.fixture
def stored(jobterm, tmp_path):
    """Its user's home becomes this test's folder, and its remotes cannot be reached."""
    for path, data in contents(FIXTURE / "state").items():
        if data is not False:
            copy = jobterm.home / path.relative_to(FIXTURE / "state")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data.replace(b"/home/me", bytes(tmp_path)))
    jobterm.write("bin/ssh", "#!/bin/sh\nexit 255\n").chmod(0o755)
    jobterm.env |= {"PATH": f"{jobterm.project}/bin:{jobterm.env['PATH']}", "TZ": "UTC"}
    return jobterm


def test_every_job_is_listed_as_it_was(stored, tmp_path):
    now = json.loads(stored("ls", "--all", "--json").stdout.replace(str(tmp_path), "/home/me"))
    assert [job["id"] for job in now] == [job["id"] for job in LISTED]
    assert [
        {key: job[key] for key in then} for job, then in zip(now, LISTED, strict=True)
    ] == LISTED
    assert {job["backend"] for job in now} == {"direct", "slurm", "condor"}


def renamed(field):
    names = {"rank": "queue_order", "twin_ids": "duplicate_ids", "offered": "submit_attempted"}
    return names.get(field[0], field[0])


def test_every_stored_value_is_read_and_written_back(stored):
    paths = list(stored.home.glob("jobs/*/*/*.toml"))
    assert len(paths) == len(LISTED)
    for path in paths:
        then = tomli.loads(re.sub(r"(?m)^\w+(?= = )", renamed, path.read_text()))
        now = tomli.loads(codec.encode(codec.decode(path.read_bytes(), str(path))).decode())
        assert now | {"format": 1} == then


def test_every_job_key_of_format_1_is_exported(stored):
    steps = (tomli.loads(stored("export", ids).stdout)["job"] for ids in ("1-5", "6-9"))
    keys = {key for some in steps for step in some for key in step}
    assert keys >= set((FIXTURE / "job-keys.txt").read_text().split())


def test_its_own_machine_takes_the_queue_up_where_it_stood(stored):
    stored.env["JOBTERM_MACHINE"] = "format-1"
    running, waiting = (job["id"] for job in LISTED if job["batch"] == "upgrade")
    stored("wait", waiting)
    assert stored.job(running)["exit_code"] == 3 and stored.log(running) == "before the upgrade\n"
    assert stored.log(waiting) == "kept\n"
    assert stored.sh("true") == len(LISTED) + 1


def test_a_newer_state_folder_is_refused_untouched(stored):
    (stored.home / "format").write_text(f"{codec.FORMAT + 1}\n")
    before = contents(stored.home)
    stored.write("queue.toml", '[[job]]\ncommand = "true"')
    calls = ["ls", "run true", "launch queue.toml", "hold --all", "clean --yes", "cancel 1-20"]
    for call in (*calls, "resume 1", "show 1", "logs 1", "export 1", "ls --remote cluster"):
        assert "upgrade jobterm" in stored(*call.split(), code=1).stderr
    assert "upgrade jobterm" in stored("doctor", code=1).stdout
    assert contents(stored.home) == before


def test_a_newer_job_file_is_kept_and_stops_no_other_job(jobterm):
    path = job_file(jobterm, jobterm.sh("true", "--hold"))
    await_idle(jobterm)
    newer = path.read_text().replace(f"format = {codec.FORMAT}", f"format = {codec.FORMAT + 1}")
    path.write_text(newer)
    assert "upgrade jobterm" in jobterm("release", 1, code=1).stderr
    jobterm("run", "--wait", "--", "true")
    jobterm("clean", "--yes", 2)
    assert path.read_text() == newer


def test_the_first_command_raises_the_format_and_rewrites_no_job(stored):
    before = contents(stored.home / "jobs")
    stored("ls")
    assert (stored.home / "format").read_text() == f"{codec.FORMAT}\n"
    assert contents(stored.home / "jobs") == before


def as_a_later_release(jobterm, job_id, change):
    stop_runner(jobterm)
    path = job_file(jobterm, job_id)
    change(table := tomli.loads(path.read_text()))
    path.write_text(tomli_w.dumps(table) + "# end\n")
    return lambda: tomli.loads(path.read_text())


def test_fields_of_a_later_release_last_through_edits_attempts_and_the_end(jobterm):
    def add_fields(job):
        job |= {"colour": "red", "unknown": {"a": [1, 2]}}
        job["spec"]["flavour"] = ["x"]
        job["spec"]["wait_for"][0]["tide"] = "low"
        job["place"]["shelf"] = 3
        job["attempts"][0]["joules"] = 1.5

    job_id = jobterm.sh("exit 3", "--hold", "--retries=1", "--wait-for", "file=/")
    stored = as_a_later_release(jobterm, job_id, add_fields)
    jobterm("edit", job_id, "--name", "other")
    jobterm("release", job_id)
    assert jobterm.reaches(job_id)["exit_code"] == 3
    job = stored()
    assert (job["name"], job["colour"], job["unknown"]) == ("other", "red", {"a": [1, 2]})
    assert (job["spec"]["flavour"], job["place"]["shelf"]) == (["x"], 3)
    assert job["spec"]["wait_for"] == [{"file": "/", "tide": "low"}]
    assert [attempt.get("joules") for attempt in job["attempts"]] == [1.5, None]


def test_a_job_that_needs_a_missing_feature_is_listed_and_cancelled_but_not_started(jobterm):
    job_id = jobterm.sh("touch ran", "--hold")
    stored = as_a_later_release(jobterm, job_id, lambda job: job.update(needs=["warp"]))
    jobterm("release", job_id)
    jobterm("run", "--wait", "--", "true")
    await_idle(jobterm)
    assert "it needs warp, which this jobterm lacks" in jobterm.job(job_id)["reason"]
    assert "upgrade jobterm" in jobterm("edit", job_id, "--cpus=2", code=2).stderr
    jobterm("cancel", job_id)
    assert (stored()["state"], stored()["needs"]) == ("cancelled", ["warp"])
    assert not (jobterm.project / "ran").exists()


def test_a_running_job_that_needs_a_missing_feature_keeps_its_gpu_and_lock(jobterm, gpus):
    first = running_job(jobterm, "--gpu-ids=0", "--lock=data")
    as_a_later_release(jobterm, first, lambda job: job.update(needs=["warp"]))
    same_gpu, same_lock = jobterm.sh("true", "--gpu-ids=0"), jobterm.sh("true", "--lock=data")
    jobterm.waits_because(same_gpu, f"GPU 0 is used by {first}")
    jobterm.waits_because(same_lock, f"is held by {first}")
    jobterm("cancel", first)
    jobterm("wait", same_gpu, same_lock)
