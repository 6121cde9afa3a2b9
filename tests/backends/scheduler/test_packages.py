"""A scheduler that a package adds by entry point, as its user meets it."""

import subprocess
import sys

import pytest

from tests import toy
from tests.harness import blocked_on, until

GONE = {"PYTHONPATH": ""}
# What this machine offers, and what is chosen for a remote whose shell is this machine's.
DETECT = """
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import known_backends, site_for
context = Context()
context._transports["far"] = context.transport("")
print(known_backends(context, ""), site_for(context, "far").backend)
"""


@pytest.fixture
def installed(jobterm, tmp_path):
    jobterm.env |= toy.environment(tmp_path / "toy")
    jobterm.configure(local="poll = 0.3")


@pytest.fixture
def served(jobterm, installed):
    with toy.serving(jobterm.env, cpus=1):
        yield


def submit(jobterm, script, name):
    done = toy.client(
        jobterm.env, "submit", f"name={name}", "--", "sh", "-c", script, cwd=jobterm.project
    )
    return f"toy:{int(done.stdout)}"


def on_toy(jobterm, script, *flags, **options):
    return jobterm.sh(script, "--backend", "toy", *flags, **options)


def test_it_is_chosen_by_name_and_its_ids_name_its_jobs(jobterm, served):
    job = jobterm.reaches(on_toy(jobterm, "echo in $TOY_JOB_ID"), "done")
    assert (job["backend"], job["scheduler_id"]) == ("toy", "1")
    assert jobterm.log("toy:1") == "in 1\n"
    assert jobterm.job("toy:1")["id"] == job["id"]


def test_it_is_found_on_the_path(jobterm, served):
    bare = {"PATH": jobterm.env["PATH"].partition(":")[2]}
    for env, found in (({}, "['direct', 'toy'] toy\n"), (bare, "['direct'] direct\n")):
        own = jobterm.env | env | {"JOBTERM_HOME": f"{jobterm.home}{len(env)}"}
        assert subprocess.check_output([sys.executable, "-c", DETECT], env=own, text=True) == found
    said = jobterm("run", "--backend", "toy", "true", env=bare, code=2).stderr
    assert "has no Toy (toy is not on its PATH)" in said


def test_the_doctor_and_gpus_ask_it(jobterm, served):
    assert "scheduler: Toy answers\n" in jobterm("doctor", "--backend", "toy", code=None).stdout
    jobterm.reaches(on_toy(jobterm, "sleep 600", "--gpus", 1), "running")
    [pool] = jobterm.json("gpus", "--backend", "toy")
    assert (pool["gpus_free"], pool["gpus_total"]) == (1, 2)


def test_a_dry_run_shows_its_call_and_makes_none(jobterm, served):
    said = jobterm("run", "--backend", "toy", "--gpus", 1, "--dry-run", "true").stdout
    assert "toy submit" in said and "gpus=1" in said
    assert '"jobs": []' in toy.client(jobterm.env, "list").stdout


def test_refusals_name_it_and_give_its_words(jobterm, served):
    said = jobterm("run", "--backend", "toy", "--gpu-type", "a100", "true", code=2).stderr
    assert "`gpu_type` does not work on Toy. Its GPUs are all alike: remove it" in said
    said = jobterm("run", "--backend", "toy", "--cpus", 2, "--retries", 2, "true", code=None)
    assert "Toy refused it: there are only 1 cpus" in said.stderr
    assert [(job["state"], job["attempt"]) for job in jobterm.jobs()] == [("failed", 1)]


def test_a_job_in_its_queue_is_held_edited_and_released(jobterm, served):
    first = on_toy(jobterm, blocked_on("go"))
    second = on_toy(jobterm, "echo [$CUDA_VISIBLE_DEVICES] $WORD")
    jobterm("hold", second)
    jobterm("edit", second, "--gpus", 2, "--env", "WORD=new")
    assert "cannot change `after`" in jobterm("edit", second, "--after", first, code=1).stderr
    assert "in the order that it got them" in jobterm("move", second, "--top", code=1).stderr
    jobterm.write("go")
    jobterm.reaches(first, "done")
    assert jobterm.states(second) == ["held"]
    jobterm("release", second)
    jobterm.reaches(second, "done")
    assert jobterm.log(second) == "[0,1] new\n"


def test_a_signal_reaches_the_command(jobterm, served):
    job_id = on_toy(jobterm, "trap 'exit 7' USR1; echo up; while :; do sleep 1 & wait; done")
    until(lambda: "up" in jobterm("logs", job_id, code=None).stdout)
    jobterm("signal", "USR1", job_id)
    assert jobterm.reaches(job_id, "failed")["exit_code"] == 7


def test_jobs_that_were_submitted_without_jobterm_are_listed_and_steered(jobterm, served):
    running = submit(jobterm, "echo hello; sleep 600", "mine")
    waiting = submit(jobterm, "exit 3", "next")
    listed = jobterm.json("ls", "--backend", "toy")
    assert {job["name"]: job["state"] for job in listed} == {"mine": "running", "next": "queued"}
    until(lambda: jobterm.log(running) == "hello\n")
    jobterm("hold", waiting)
    jobterm("cancel", running)
    jobterm.reaches(running, "cancelled")
    jobterm.reaches(waiting, "held")
    jobterm("release", waiting)
    assert jobterm.reaches(waiting, "failed")["exit_code"] == 3


def test_a_job_that_it_forgets_is_lost_and_its_id_reaches_no_other(jobterm, installed):
    with toy.serving(jobterm.env):
        job_id = on_toy(jobterm, "sleep 600")
        jobterm.reaches(job_id, "running")
    until(lambda: "the server is not running" in jobterm("ls").stderr)
    assert jobterm.states(job_id) == ["running"]
    with toy.serving(jobterm.env):
        assert submit(jobterm, "sleep 600", "other") == "toy:1"
        assert "Toy has forgotten it" in jobterm.reaches(job_id, "lost")["reason"]


def test_a_typo_is_told_of_it(jobterm, installed):
    assert "toy" in jobterm("run", "--backend", "tyo", "true", code=2).stderr
    jobterm.write("queue.toml", '[[job]]\ncommand = "true"\nbackend = "tyo"\n')
    assert "toy" in jobterm("launch", "queue.toml", code=2).stderr


def test_a_broken_entry_point_stops_no_other_queue(jobterm, served, tmp_path):
    toy.declare(tmp_path / "more", "broken", {"absent": "no_such_module:IT", "odd": "os:sep"})
    jobterm.env["PYTHONPATH"] += f":{tmp_path}/more"
    said = jobterm("run", "--backend", "absent", "true", code=2).stderr
    assert "'absent' (no_such_module:IT) cannot be loaded: No module named" in said
    assert "'odd' (os:sep) cannot be loaded" in said and "schedulers.py" not in said
    jobterm.reaches(on_toy(jobterm, "true"), "done")
    assert jobterm("run", "true").stderr.count("cannot be loaded") == 0


def test_a_dialect_that_cannot_be_imported_is_named(jobterm, installed, tmp_path):
    toy.declare(tmp_path / "more", "half", {"half": "half:IT"})
    (tmp_path / "more/half.py").write_text('IT = ("Half", "sh", "half_gone:Half")')
    jobterm.env["PYTHONPATH"] += f":{tmp_path}/more"
    said = jobterm("run", "--backend", "half", "true", code=1).stderr
    assert "half_gone" in said and "package" in said


def test_its_jobs_still_list_when_the_package_is_gone(jobterm, served):
    done = jobterm.reaches(on_toy(jobterm, "echo kept"), "done")["id"]
    first, second = jobterm.launch(
        f'[defaults]\nbackend = "toy"\n[[job]]\ncommand = "{blocked_on("go")}"\n'
        '[[job]]\ncommand = "true"\n'
    )
    jobterm.reaches(first, "running")
    jobterm.kill_all()
    present, jobterm.env = jobterm.env, jobterm.env | GONE
    assert jobterm.states() == ["done", "running", "queued"]
    until(lambda: "install the package that adds it" in jobterm("ls").stderr)
    assert "toy" in jobterm("show", done).stdout
    assert jobterm.log(done) == "kept\n"
    jobterm.reaches(jobterm.sh("true"), "done")
    jobterm.kill_all()
    jobterm.env = present
    jobterm.write("go")
    jobterm.reaches(second, "done")


@pytest.mark.slow
def test_pip_installs_it(jobterm, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*pip, toy.PACKAGE], check=True)
    jobterm.env |= toy.environment(tmp_path / "toy", tmp_path / "site")
    jobterm.configure(local="poll = 0.3")
    with toy.serving(jobterm.env):
        jobterm.reaches(on_toy(jobterm, "true"), "done")
