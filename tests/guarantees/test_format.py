"""A state folder of format 1, which every later version must open whole. Never regenerate it."""

import json
from pathlib import Path

import pytest
import tomli

from jobterm.core.store import codec
from tests.guarantees.helpers import await_idle, contents, job_file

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


def test_every_stored_value_is_read_and_written_back(stored):
    paths = list(stored.home.glob("jobs/*/*/*.toml"))
    assert len(paths) == len(LISTED)
    for path in paths:
        then = tomli.loads(path.read_text())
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
    (stored.home / "format").write_text("2\n")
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
    path.write_text(newer := path.read_text().replace("format = 1", "format = 2"))
    assert "upgrade jobterm" in jobterm("release", 1, code=1).stderr
    jobterm("run", "--wait", "--", "true")
    jobterm("clean", "--yes", 2)
    assert path.read_text() == newer
