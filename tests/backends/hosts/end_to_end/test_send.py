"""Moving waiting jobs between this machine, a plain host and the schedulers."""

import contextlib
import shutil

import pytest

from jobterm.actions import send as action
from jobterm.actions.lookup import select
from jobterm.actions.view.job_view import JobView
from jobterm.backends.transport.base import Unreachable
from jobterm.core.job import HERE, Site
from tests.backends.project.helpers import commit_all
from tests.harness import blocked_on, until

SLURM = ("--remote", "a", "--backend", "slurm")
PARKED = (*SLURM, "--slurm", "partition=closed")


def in_slurm(lab):
    return lab["a"].run("squeue --me -h -r -t PD,R -o %i").split()


def test_to_a_cluster_it_keeps_its_id_and_says_what_changes(lab, jobterm, gpus):
    jobterm.write("train.sh", "echo $SLURM_JOB_PARTITION $CUDA_VISIBLE_DEVICES [$SECRET] $FROM")
    with jobterm.config.open("a") as config:
        config.write('[remote.a.defaults]\nslurm = { partition = "gpu" }\nenv = { FROM = "a" }\n')
    jobterm("hold", "--all")
    job = jobterm.sh("sh train.sh", "--gpu-ids", 1, env={"SECRET": "x"})
    dry = jobterm("send", job, *SLURM, "--dry-run").stderr
    assert jobterm.job(job)["remote"] in (None, "")
    said = jobterm("send", job, *SLURM).stderr
    for change in ("gpu_ids = [1] becomes gpus = 1", "env, slurm: now from", "login environment"):
        assert change in dry and change in said
    ended = jobterm.reaches(job)
    assert (ended["state"], ended["remote"], ended["attempt"]) == ("done", "a", 1)
    partition, _, secret, origin = jobterm.log(job).split()
    assert (partition, secret, origin) == ("gpu", "[]", "a")
    assert "only a waiting job" in jobterm("send", job, "--local", code=1).stderr


def test_bad_requests_move_nothing(lab, jobterm):
    wide = jobterm.sh("true", *PARKED, "--nodes", 2)
    assert "either --remote" in jobterm("send", wide, code=2).stderr
    assert "already" in jobterm("send", wide, *SLURM, code=1).stderr
    assert "nodes needs a scheduler" in jobterm("send", wide, "--local", code=1).stderr
    assert in_slurm(lab) == [jobterm.job(wide)["scheduler_id"]]


def test_a_held_job_goes_round_every_backend_and_runs_once(lab, jobterm):
    job = jobterm.sh("echo ran >>ran", "--hold")
    for where in (SLURM, ("--remote", "a", "--backend", "condor"), ("--remote", "b"), ["--local"]):
        [moved] = jobterm.json("send", job, *where)
        assert (moved["id"], moved["state"], moved["reason"]) == (job, "held", "held by you")
    assert in_slurm(lab) == []
    until(lambda: lab["a"].run(f"condor_q {lab['a'].name} -af ClusterId") == "")
    jobterm("release", job)
    jobterm("wait", job)
    assert jobterm.read("ran") == "ran\n"


@pytest.mark.parametrize(
    ("start", "to"), [(["--snapshot"], ["--remote", "b"]), (["--remote", "b"], ["--local"])]
)
def test_a_frozen_job_takes_the_code_of_its_launch_along(lab, jobterm, start, to):
    jobterm.write("lib/version", "launched\n")
    jobterm.write("run.sh", "#!/bin/sh\ncat link data/in && ls -d empty").chmod(0o775)
    jobterm.write("data/in", "input\n")
    (jobterm.project / "link").symlink_to("lib/version")
    (jobterm.project / "empty").mkdir()
    commit_all(jobterm.project)
    same, new = (jobterm.sh("./run.sh", *start, "--hold", "--inputs", "data") for _ in range(2))
    jobterm.write("lib/version", "edited\n")
    assert "runs the code of its launch" in jobterm("send", same, *to).stderr
    jobterm("send", new, *to, "--new-code")
    jobterm("release", same, new)
    jobterm("wait", same, new)
    assert jobterm.log(same).split() == ["launched", "input", "empty"]
    assert jobterm.log(new).split() == ["edited", "input", "empty"]
    jobterm("pull", same, "--to", ".")
    [commit] = jobterm.project.glob("jobterm-runs/*/git.commit")
    assert not commit.with_suffix(".diff").exists()


def test_without_its_copy_a_job_goes_with_a_warning_first(lab, jobterm):
    jobterm.write("version", "launched\n")
    job = jobterm.sh("cat version", "--snapshot", "--hold")
    jobterm.write("version", "edited\n")
    shutil.rmtree(jobterm.home / "snapshots")
    said = jobterm("send", job, "--remote", "b").stderr
    assert said.index("as it is now, not as launched") < said.index("Sent")
    jobterm("release", job)
    jobterm("wait", job)
    assert jobterm.log(job) == "edited\n"


def test_clean_keeps_what_a_job_wrote_before_it_was_sent(lab, jobterm, tmp_path):
    script = "[ $JOBTERM_ATTEMPT = 2 ] || { echo 1 >{run_dir}/ckpt; false; }"
    job = jobterm.sh(script, "--wait", code=1)
    folder = jobterm.job(job)["run_dir"]
    jobterm("hold", "--all")
    jobterm("resume", job)
    jobterm("send", job, "--remote", "b")
    jobterm("release", "--all")
    jobterm("wait", job)
    kept = jobterm("clean", job, "--yes")
    assert f"{folder}/ckpt" in kept.stdout and "--all --to DIR" in kept.stderr
    jobterm("pull", job, "--all", "--to", tmp_path / "saved")
    assert folder in jobterm("clean", job, "--yes").stdout
    assert jobterm.jobs() == [] and not any((jobterm.home / "runs").iterdir())


def test_later_steps_still_wait_for_one_that_has_left(lab, jobterm):
    queue = f"""
        [[job]]
        command = "{blocked_on("go")}"
        slurm = {{ partition = "closed" }}
        [[job]]
        command = "true"
    """
    first, second = jobterm.launch(queue, *SLURM)
    assert "1 left behind" in jobterm("send", first, "--local").stderr
    jobterm.reaches(first, "running")
    assert (in_slurm(lab), jobterm.job(second)["state"]) == ([], "queued")
    jobterm.write("go")
    jobterm("wait", first, second)
    assert jobterm.job(second)["backend"] == "slurm"


def test_a_job_that_starts_while_the_cluster_is_away_stays_there(lab, jobterm):
    job = jobterm.sh(f"touch ~/began; {blocked_on('~/finish')}", *PARKED)
    lab["a"].relay.cut()
    assert "stays where it is for now" in jobterm("send", job, "--local", code=1).stderr
    unpark = f"scontrol update JobId={in_slurm(lab)[0]} Partition=cpu && echo moved"
    until(lambda: lab["a"].run(unpark, check=False))  # Slurm refuses while it is busy with the job
    until(lambda: "began" in lab["a"].run("ls"))
    lab["a"].relay.restore()
    jobterm.reaches(job, "running")
    lab["a"].run("touch finish")
    assert (jobterm.reaches(job)["state"], jobterm.job(job)["remote"]) == ("done", "a")


class Interrupted(BaseException):
    pass


@pytest.mark.parametrize("direction", ["out", "back"])
def test_cut_short_at_every_step_a_job_is_in_one_place(
    lab, jobterm, context, monkeypatch, direction
):
    """Each round dies one step later: before or after a remote call or a change to the store."""
    jobterm("hold", "--all")
    target = Site("a", "slurm") if direction == "out" else HERE
    flags = ("--slurm", "partition=closed") if direction == "out" else PARKED
    ids = jobterm.ids("run", *flags, "--sweep", "n=1..45", "--shell", "--", "true {n}")
    steps_left = [0]

    def mortal(function):
        def step():
            steps_left[0] -= 1
            if steps_left[0] < 0:
                raise Interrupted

        def wrapped(*args, **options):
            step()
            result = function(*args, **options)
            step()
            return result

        return wrapped

    monkeypatch.setattr(context.store, "update", mortal(context.store.update))
    monkeypatch.setattr(context.transport("a"), "run", mortal(context.transport("a").run))
    for steps, job in enumerate(ids):
        steps_left[0] = steps
        with contextlib.suppress(Interrupted, Unreachable):
            assert action.send(context, select(JobView(context), [str(job)]), target).rows
            break
    else:
        pytest.fail("no send came through")

    def settled():
        jobs = jobterm.jobs()
        there = [job["scheduler_id"] or "" for job in jobs if job["backend"] == "slurm"]
        return {job["state"] for job in jobs} == {"queued"} and sorted(there) == sorted(
            in_slurm(lab)
        )

    until(settled, lambda: (jobterm.jobs(), in_slurm(lab)))
    assert 1 < sum(job["backend"] == target.backend for job in jobterm.jobs()) <= steps
