"""Releases that meet in one account on a cluster."""

import pytest

from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile
from jobterm.core.store.store import Store
from jobterm.core.transitions import FOLDER_VERSION, requeue
from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.helpers import blocked_on, connect, lines_of
from tests.backends.slurm.samples import job
from tests.chaos.havoc import kill_runner
from tests.harness import until

account = pytest.fixture(condor_account)
# Loaded into a Python, it makes that a release whose shell code is not this one's.
ANOTHER_RELEASE = """from jobterm.backends.script import sh_files
own = sh_files.whole_file
sh_files.whole_file = lambda name, beside: own(name, beside) + "# another release\\n"
"""
SCRIPTS = "find job* -path '*/batches/*' -regex '.*[.]\\(sh\\|awk\\|test\\)' -exec cksum {} +"
PLACES = {
    "slurm": ("--backend", "slurm"),
    "condor": ("--backend", "condor"),
    "transfer": ("--backend", "condor", "--condor", "should_transfer_files=YES"),
    "host": ("--backend", "direct"),
}


@pytest.fixture
def laptop(account, relay, jobterm):
    connect(jobterm, account, relay)
    return jobterm


def test_a_folder_has_its_version_in_its_name_from_the_second_on():
    first = job(created=1.0)
    assert batch_folder(first) == "/root/batches/slurm-1-3e8"
    assert batch_folder(first.with_attempt(folder_version=2)) == "/root/batches/slurm-1-3e8-v2"


@pytest.mark.parametrize("version", [1, FOLDER_VERSION])
def test_every_attempt_stays_in_the_folder_of_the_launch(version):
    first = job(slurm_id="7").with_attempt(folder_version=version)
    restarted = reconcile(first, Observation("running", attempt=3, started=1.0), 2.0)
    assert restarted.attempt.number == 3
    folders = map(batch_folder, (restarted, requeue(first), requeue(restarted)))
    assert set(folders) == {batch_folder(first)}


def test_a_launch_fixes_the_version(jobterm):
    launched = Store(str(jobterm.home)).get(jobterm.sh("true", "--hold"))
    assert launched.attempt.folder_version == FOLDER_VERSION


def test_scripts_that_call_each_other_are_renamed_together():
    old, new = (SharedScripts({"a.sh": ". ./b.sh", "b.sh": text}) for text in ("old", "new"))
    assert not old.files.keys() & {*new.files, "a.sh", "b.sh"}
    assert new.files[new.name("a.sh")] == f". ./{new.name('b.sh')}"


@pytest.mark.parametrize("place", ["slurm", "condor", "transfer"])
def test_no_script_changes_under_the_jobs_of_another_release(laptop, account, tmp_path, place):
    (tmp_path / "release").mkdir()
    (tmp_path / "release/sitecustomize.py").write_text(ANOTHER_RELEASE)
    queue = f"""
        wait_for = [{{ file = "{account.home}/go" }}]
        [[job]]
        command = "echo point {{n}}"
        sweep = {{ n = "1..3" }}
    """
    ids = laptop.launch(queue, *PLACES[place], env={"PYTHONPATH": str(tmp_path / "release")})
    until(lambda: kill_runner(laptop, for_good=True))
    edited = Store(str(laptop.home)).get(ids[1]).attempt.token
    before = {line for line in account.run(SCRIPTS).splitlines() if edited not in line}
    laptop("cancel", ids[0])
    laptop.reaches(ids[0], "cancelled")
    laptop("resume", ids[0])
    laptop("edit", ids[1], "--env", "EDITED=1")
    assert len(before) > 3 and before < set(account.run(SCRIPTS).splitlines())
    account.run("touch go")
    laptop("wait", *ids)
    assert [laptop.log(each) for each in ids] == [f"point {n}\n" for n in (1, 2, 3)]


@pytest.mark.parametrize("place", ["slurm", "condor", "host"])
def test_a_job_in_a_newer_folder_is_left_to_the_release_that_made_it(laptop, account, place):
    def mark(version):
        Store(str(laptop.home)).update([newer], lambda j: j.with_attempt(folder_version=version))

    newer = laptop.sh(f"echo ran >>~/ran; {blocked_on('go')}", *PLACES[place])
    until(lambda: lines_of(account, "ran"))
    laptop.reaches(newer, "running")
    mark(FOLDER_VERSION + 1)
    laptop.waits_because(newer, "a newer jobterm")
    assert "upgrade this one" in laptop("pause", newer, code=1).stderr
    account.run("touch go")
    assert laptop.reaches(laptop.sh("true", *PLACES[place]))["state"] == "done"
    assert laptop.job(newer)["state"] == "running"
    mark(FOLDER_VERSION)
    assert laptop.reaches(newer)["state"] == "done"
    assert lines_of(account, "ran") == ["ran"]
