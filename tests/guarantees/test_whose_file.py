"""What a job writes survives uploads, `pull`, `resume` and `clean`."""

import os
import shutil
import time
from pathlib import Path

import pytest

from tests.backends.project.helpers import commit_all, git
from tests.harness import blocked_on, until

CLEAN = ("clean", "--older-than", "0s", "--yes")
PLACES = {
    "here": ("--snapshot",),
    "host": ("--remote", "cluster", "--backend", "direct"),
    "slurm": ("--remote", "cluster", "--backend", "slurm"),
    "condor": ("--remote", "cluster", "--backend", "condor"),
    "transfer": (
        *("--remote", "cluster", "--backend", "condor"),
        *("--condor", "should_transfer_files=YES"),
    ),
}
HOST = (*PLACES["host"], "--wait")


@pytest.fixture
def there(jobterm, cluster, remote_folder):
    """Runs a script in jobterm's root on the remote."""
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"')
    return lambda script: cluster.run(f"cd '{remote_folder}' && {script}")


def places(*names):
    return [pytest.param(n, marks=[] if n == "here" else [pytest.mark.cluster]) for n in names]


@pytest.fixture
def flags(request):
    if request.param != "here":
        request.getfixturevalue("there")
    return (*PLACES[request.param], "--wait")


def the_copy(jobterm):
    [copy] = (path for path in (jobterm.home / "snapshots").iterdir() if path.is_dir())
    return copy


def set_aside(jobterm):
    found = jobterm.project.glob("jobterm-runs/replaced/**/*")
    return {path.name: path.read_text() for path in found if path.is_file()}


@pytest.mark.parametrize("flags", places(*PLACES), indirect=True)
def test_folders_files_and_globs_come_home_and_the_rest_is_named(jobterm, flags):
    jobterm.write("train.py", "code")
    script = (
        "rm -rf out; mkdir -p out final other/run1; for f in out/a a.pt b.pt model.bin final/w"
        " other/run1/model.json other/x.txt; do echo $f >$f; done; exit 0"
    )
    outputs = ("--outputs", "out", "--outputs", "*.pt", "--outputs", "model.bin")
    jobterm.sh(script, *flags, *outputs, "--creates", "final")
    said = jobterm("pull", 1).stderr
    for name in ("out/a", "a.pt", "b.pt", "model.bin", "final/w"):
        assert jobterm.read(name) == f"{name}\n"
    assert "2 more files" in said and "other/run1/model.json" in said and "pull 1 --all" in said
    assert not (jobterm.project / "other").exists()

    jobterm("pull", 1, "--path", "other/*.txt")
    kept = jobterm("clean", 1, "--yes")
    assert "other/run1/model.json" in kept.stdout and "x.txt" not in kept.stdout
    assert jobterm.states() == ["done"]
    assert "Not pulled" not in jobterm("pull", 1, "--all").stderr
    assert jobterm.read("other/run1/model.json") == "other/run1/model.json\n"
    assert "Removed 1 job" in jobterm("clean", 1, "--yes").stderr


def test_an_sbatch_script_with_nothing_declared_needs_one_pull(jobterm, there):
    jobterm.write("job.sh", "#!/bin/sh\n#SBATCH --time=1\nmkdir res; echo 7 >res/score\n")
    said = jobterm("launch", "job.sh", "--remote", "cluster", "--wait").stderr
    assert f"first upload of {jobterm.project} to cluster: 1 file" in said
    said = jobterm("pull", 1).stderr
    assert "1 more file " in said and "res/score" in said
    jobterm("pull", 1, "--all")
    assert jobterm.read("res/score") == "7\n"
    assert "Removed 1 job" in jobterm("clean", 1, "--yes").stderr


def test_a_checkpoint_pulled_midway_is_not_uploaded_over_the_last(jobterm, there):
    script = f"echo early >ckpt/last; {blocked_on('ckpt/go')}; echo final >ckpt/last"
    jobterm.sh(script, *PLACES["host"], "--outputs", "ckpt")
    until(lambda: there("cat projects/*/ckpt/last || :"))
    jobterm("pull", 1)
    there("cd projects/*/ckpt && touch go")
    jobterm("wait", 1)
    said = jobterm("run", *HOST, "--inputs", "ckpt", "--", "cat", "ckpt/last").stderr
    assert "not uploaded, as a job wrote the version on cluster: ckpt/last" in said
    assert "first upload" not in said and jobterm.log(2) == "final\n"
    jobterm("pull", 1)
    assert (jobterm.read("ckpt/last"), set_aside(jobterm)) == ("final\n", {})


def test_a_branch_switch_does_not_bring_back_a_tracked_result(jobterm, there):
    jobterm.write("results/table.csv", "old\n")
    commit_all(jobterm.project)
    git(jobterm.project, "checkout", "-qb", "other")
    jobterm.write("results/table.csv", "other\n")
    commit_all(jobterm.project)
    git(jobterm.project, "checkout", "-q", "-")
    jobterm.sh("echo new >results/table.csv", *HOST, "--outputs", "results")
    for _ in range(2):
        git(jobterm.project, "checkout", "-q", "-")
    jobterm.sh("cat results/table.csv", *HOST, "--outputs", "results")
    jobterm("pull", 2)
    assert (jobterm.log(2), jobterm.read("results/table.csv")) == ("new\n", "new\n")


def test_an_input_older_than_the_record_is_set_aside_before_it_is_replaced(jobterm, there):
    jobterm.write("data/a", "one")
    jobterm.sh("true", *HOST, "--inputs", "data")
    there("rm -r records")
    jobterm.write("data/a", "two")
    said = jobterm("run", *HOST, "--inputs", "data", "--", "cat", "data/a").stderr
    assert "replaced data/a on cluster" in said
    assert (jobterm.log(2).strip(), there("cat replaced/*/data/a")) == ("two", "one")


def test_a_purged_root_is_named(jobterm, there):
    jobterm.sh("echo 1 >out/a", *HOST, "--outputs", "out")
    there("rm -rf runs projects snapshots")
    said = jobterm("pull", 1, code=1).stderr
    assert f"{jobterm.job(1)['run_dir']} is gone from cluster" in said and "/out is gone" in said


def test_pull_loses_no_version_of_a_file(jobterm):
    for number in (1, 2):
        jobterm.sh(f"echo {number} >model", "--snapshot", "--wait")
    os.utime(jobterm.write("model", "mine"), (1000, 1000))
    jobterm("pull", 1, 2, "--all")
    assert (jobterm.read("model"), set_aside(jobterm)) == ("2\n", {"model": "mine"})
    assert [p.read_text() for p in jobterm.project.glob("jobterm-runs/*/model")] == ["1\n"]
    assert "Nothing new" in jobterm("pull", 1, 2, "--all").stderr
    assert "Removed 2 jobs" in jobterm(*CLEAN).stderr
    assert "project's top" in jobterm("pull", jobterm.sh("true"), "--path", "../x", code=2).stderr


def test_a_run_folder_with_a_result_stays_until_it_is_saved_or_forced(jobterm, tmp_path):
    for _ in range(2):
        jobterm.sh("echo w >{run_dir}/model.pt", "--wait")
    first, second = (Path(job["run_dir"]) for job in jobterm.jobs())
    kept = jobterm(*CLEAN)
    assert f"{first}/model.pt" in kept.stdout and "kept 1-2" in kept.stderr
    jobterm("pull", 1, "--to", tmp_path / "saved")
    assert [job["id"] for job in jobterm.json(*CLEAN)] == [1] and second.exists()
    assert f"{second}/model.pt" in jobterm(*CLEAN, "--force").stdout
    assert not second.exists() and jobterm.jobs() == []


@pytest.mark.parametrize("flags", places("here", "host"), indirect=True)
def test_results_follow_a_job_into_new_code(jobterm, flags):
    jobterm.write("train.sh", "mkdir ckpt; echo 5 >ckpt/last.pt; ln -s last.pt ckpt/best; exit 1")
    jobterm.sh("sh train.sh", *flags, code=1)
    jobterm.write("train.sh", "cat ckpt/best")
    assert "brought along" in jobterm("resume", 1, "--new-code").stderr
    jobterm("wait", 1)
    assert jobterm.log(1) == "5\n"


@pytest.mark.parametrize("recorded", [True, False])
def test_a_gutted_copy_is_made_again(jobterm, recorded):
    jobterm.write("lib.txt", "there\n")
    jobterm.sh("[ -e ckpt ] && cat lib.txt || ! touch ckpt", "--snapshot", "--wait", code=1)
    (the_copy(jobterm) / "lib.txt").unlink()
    if not recorded:
        shutil.rmtree(jobterm.home / "records")
    assert "had lost lib.txt" in jobterm("resume", 1).stderr
    jobterm("wait", 1)
    assert jobterm.log(1) == "there\n"


def test_a_copy_with_no_record_keeps_all_that_the_project_lacks(jobterm):
    os.utime(jobterm.write("train.py", "code"), (time.time() - 60,) * 2)
    jobterm.sh("echo 1 >new; echo 2 >old; touch -t 200001010000 old", "--snapshot", "--wait")
    shutil.rmtree(jobterm.home / "records")
    jobterm("pull", 1, "--all")
    listed = jobterm(*CLEAN).stdout
    assert "/old" in listed and "/new" not in listed and "train.py" not in listed
    jobterm("pull", 1, "--path", "old")
    assert "Removed 1 job" in jobterm(*CLEAN).stderr


@pytest.mark.parametrize("inside", ["run folder", "copy"])
def test_the_folder_that_a_live_job_runs_in_stays(jobterm, inside):
    jobterm.sh("true", "--snapshot", "--wait")
    folder = the_copy(jobterm) if inside == "copy" else Path(jobterm.job(1)["run_dir"])
    jobterm.sh(blocked_on("never"), cwd=folder)
    jobterm(*CLEAN, "--force")
    assert folder.exists()


@pytest.mark.parametrize("flags", places("here", "host"), indirect=True)
def test_a_log_does_not_unfreeze_its_folder(jobterm, flags):
    jobterm.write("exp/config.yaml", "launched\n")
    script = "cat exp/config.yaml; echo 1 >exp/curve.csv"
    jobterm.sh(script, *flags[:-1], "--hold", "--log", "exp/train-{id}.log")
    jobterm.write("exp/config.yaml", "edited\n")
    jobterm("release", 1)
    jobterm("wait", 1)
    jobterm("pull", 1)
    names = ("train-1.log", "config.yaml", "curve.csv")
    assert [jobterm.read(f"exp/{name}") for name in names] == ["launched\n", "edited\n", "1\n"]


def test_a_folder_of_logs_and_curves_stays_linked(jobterm):
    jobterm.write("logs/version_0/hparams.yaml")
    script = "echo 1 >logs/curve.csv; cat {source_dir}/logs/curve.csv"
    jobterm.sh(script, "--snapshot", "--wait", "--log", "logs/{id}.log")
    assert jobterm.read("logs/1.log") == "1\n"


def test_purged_inputs_are_sent_again_on_resume(jobterm, there):
    jobterm.write("data/a", "in\n")
    script = "[ $JOBTERM_ATTEMPT = 2 ] && cp data/a out/a"
    jobterm.sh(script, *HOST, "--inputs", "data", "--outputs", "out", code=1)
    there("rm -r projects/*/data/a projects/*/out")
    assert "had lost data/a, out" in jobterm("resume", 1).stderr
    jobterm("wait", 1)
    assert there("cat projects/*/out/a") == "in\n"


@pytest.mark.parametrize("flags", places("here", "transfer"), indirect=True)
def test_a_job_finds_the_folders_of_its_outputs(jobterm, flags):
    outputs = ("--outputs", "out/1", "--outputs", "ckpt/**/*.pt", "--creates", "out/1")
    jobterm.sh("echo 1 >out/1/model && mkdir ckpt/a && echo 2 >ckpt/a/b.pt", *flags, *outputs)
    jobterm("pull", 1)
    assert (jobterm.read("out/1/model"), jobterm.read("ckpt/a/b.pt")) == ("1\n", "2\n")


def verdicts(jobterm, creates, *flags):
    """What a launch of a job with that `creates` makes of it."""
    job = jobterm.sh(f"mkdir -p res; echo whole >{creates}", *flags, "--creates", creates)
    return jobterm.reaches(job)["state"]


@pytest.mark.parametrize("creates", ["res/r.json", "r.json"])
def test_a_pulled_torn_result_is_not_done_here(jobterm, there, creates):
    jobterm.sh(f"echo torn >{creates}; false", *HOST, "--creates", creates, code=1)
    said = jobterm("pull", 1, "--all").stderr
    assert f"{creates} is failed job 1's, so it does not count as done" in said
    assert jobterm.read(creates) == "torn\n"
    assert [verdicts(jobterm, creates) for _ in range(2)] == ["done", "skipped"]


def test_an_uploaded_torn_result_is_not_done_there(jobterm, there):
    jobterm.sh(
        "mkdir res; echo torn >res/r.json; false", "--wait", "--creates", "res/r.json", code=1
    )
    jobterm.sh("grep torn res/r.json", *HOST, "--inputs", "res")
    assert verdicts(jobterm, "res/r.json", *PLACES["host"]) == "done"


def test_pull_and_clean_while_a_job_writes(jobterm, there):
    script = f"echo 1 >res/r.json; echo 1 >notes; {blocked_on('res/go')}; echo 2 >>notes"
    jobterm.sh(script, *PLACES["host"], "--creates", "res/r.json")
    until(lambda: there("cat snapshots/*/notes || :"))
    assert "does not count as done" in jobterm("pull", 1, "--all").stderr
    assert jobterm.states(jobterm.sh("true", "--hold", "--creates", "res/r.json")) == ["held"]
    assert "still live" in jobterm("clean", 1, "--yes", "--force").stderr
    there("cd projects/*/res && touch go")
    jobterm("wait", 1)
    assert "/notes" in jobterm("clean", 1, "--yes").stdout
    assert "does not count" not in jobterm("pull", 1, "--all").stderr
    assert (jobterm.read("notes"), verdicts(jobterm, "res/r.json")) == ("1\n2\n", "skipped")


@pytest.mark.parametrize("flags", places("here", "host"), indirect=True)
def test_a_failed_output_does_not_displace_a_successful_one(jobterm, flags):
    jobterm.sh("echo whole >m.pt", *flags, "--outputs", "*.pt")
    jobterm.sh("echo torn >m.pt; false", *flags, "--outputs", "*.pt", code=1)
    jobterm("pull", 1)
    said = jobterm("pull", 2).stderr
    assert "m.pt is done job 1's, so failed job 2's is jobterm-runs/" in said
    assert jobterm.read("m.pt") == "whole\n"
    assert [p.read_text() for p in jobterm.project.glob("jobterm-runs/*/m.pt")] == ["torn\n"]


def test_a_failed_attempt_replaces_its_own_output(jobterm):
    retried = ("--snapshot", "--wait", "--retries", 1, "--outputs", "*.pt")
    jobterm.sh("echo $JOBTERM_ATTEMPT >m.pt; false", *retried, code=1)
    assert jobterm.read("m.pt") == "2\n"


def test_pull_takes_a_skipped_point_for_the_job_that_made_it(jobterm):
    queue = '[[job]]\ncommand = "echo {s} | tee res/{s} extra-{s}"\ncreates = "res/{s}"'
    for points in ("1..2", "1..3"):
        jobterm.launch(queue, "--snapshot", "--wait", "--sweep", f"s={points}", name="sw.toml")
    said = jobterm("pull", "sw").stderr
    assert "3 more files" in said and "here already" not in said
    jobterm("pull", "sw", "--all")
    assert [jobterm.read(f"extra-{s}") for s in "123"] == ["1\n", "2\n", "3\n"]
    assert "'nope' matches nothing" in jobterm("pull", "sw", "--path", "nope", code=1).stderr
    assert "matches nothing" not in jobterm("pull", "sw", "--path", "res/*").stderr


@pytest.mark.parametrize("flags", places("here", "host", "transfer"), indirect=True)
def test_a_result_does_not_unfreeze_its_folder(jobterm, flags):
    jobterm.write("exp/config.yaml", "launched\n")
    jobterm.write(".gitignore", "*.json\n")
    creates = ("--creates", "exp/result.json")
    jobterm.sh("cat exp/config.yaml >exp/result.json", *flags[:-1], "--hold", *creates)
    jobterm.write("exp/config.yaml", "edited\n")
    jobterm("release", 1)
    jobterm("wait", 1)
    reads_it = ("--after", 1, "--creates", "exp/report.json")
    jobterm.sh("cat exp/result.json >exp/report.json", *flags, *reads_it)
    jobterm("pull", 1, 2)
    names = ("result.json", "report.json", "config.yaml")
    assert [jobterm.read(f"exp/{name}") for name in names] == [*["launched\n"] * 2, "edited\n"]


def test_a_retry_gets_no_credit_for_what_a_crash_left_in_the_copy(jobterm):
    script = "[ $JOBTERM_ATTEMPT = 2 ] || { echo torn >r.json; false; }"
    jobterm.sh(script, "--snapshot", "--wait", "--retries", 1, "--creates", "r.json", code=1)
    assert "did not create r.json" in jobterm.job(1)["reason"] and not jobterm.read("r.json")


def test_the_reason_is_true_of_a_folder_that_jobterm_made(jobterm):
    frozen = ("--snapshot", "--wait", "--outputs")
    jobterm.sh("true", *frozen, "out/1", "--creates", "out/1", code=1)
    jobterm.sh("echo 1 >model", *frozen, "model", code=1)
    empty, file = (job["reason"] for job in jobterm.jobs())
    assert empty == "it exited 0 but did not create out/1" and "as 'model*'" in file
    jobterm.sh("echo 1 >model", *frozen, "model*")
    assert jobterm.read("model") == "1\n"


def test_pull_all_in_a_remote_dir_takes_what_changed(jobterm, there, cluster, remote_folder):
    own = f"{remote_folder}/own"
    cluster.run(f"mkdir -p {own} && touch -t 200001010000 {own}/old")
    jobterm.sh("mkdir a; echo 1 >a/new", *HOST, "--remote-dir", own)
    jobterm("pull", 1, "--all")
    assert jobterm.read("a/new") == "1\n" and not (jobterm.project / "old").exists()
