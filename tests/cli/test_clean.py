import os
import resource
import shutil
import time
from pathlib import Path

from jobterm.actions.clean.clean import clean, plan_cleaning
from jobterm.core.job import Destination, Place
from jobterm.runner import ledger
from tests.cli.terminal import Terminal
from tests.harness import blocked_on

EVERYTHING = ("clean", "--older-than", "0s")


def aged(path):
    path.mkdir(parents=True)
    os.utime(path, (time.time() - 2 * 86400,) * 2)
    return path


def test_it_lists_asks_and_deletes_only_its_own(jobterm):
    jobterm.write("data/big.bin", "precious")
    link = 'ln -s "{source_dir}/data" "{run_dir}/data"; echo 1 > results/a'
    jobterm.sh(link, "--snapshot", "--inputs", "data", "--outputs", "results", "--wait")
    jobterm.sh("true", "--runs-dir", "my runs", "--wait")
    folder, own_folder = (Path(job["run_dir"]) for job in jobterm.jobs())
    [copy] = (jobterm.home / "snapshots").iterdir()
    stale = [aged(jobterm.home / name) for name in ("staging/7-9", "snapshots/.part-x")]
    (fresh := jobterm.home / "staging/10-10").mkdir()

    usual = jobterm("clean", "--dry-run").stdout
    assert all(str(path) in usual for path in stale) and str(folder) not in usual
    refused = jobterm(*EVERYTHING, code=2)
    assert "--yes" in refused.stderr and "my runs is not jobterm's own" in refused.stderr
    assert all(str(each) in refused.stdout for each in (folder, copy, "jobs 1-2"))
    for answer, code in (("", 1), ("y", 0)):
        assert folder.exists()
        with Terminal(jobterm, *EVERYTHING) as terminal:
            terminal.answer("[y/N]", answer)
            assert terminal.exit_code() == code
    assert not any(path.exists() for path in (folder, copy, *stale)) and jobterm.jobs() == []
    assert own_folder.exists() and fresh.exists()
    assert (jobterm.read("data/big.bin"), jobterm.read("results/a")) == ("precious", "1\n")
    assert jobterm.sh("true") == 3
    assert "ambiguous" in jobterm("clean", "--older-than", 7, code=2).stderr


def test_what_live_jobs_need_stays(jobterm):
    steps = f'[[job]]\ncommand = "true"\n[[job]]\ncommand = "{blocked_on("never")}"'
    jobterm.launch(steps, "--snapshot")
    failed, named, *shared = (
        jobterm.sh("false"),
        jobterm.sh("true"),
        *jobterm.ids("run", "--snapshot", "--sweep", "n=1..2", "--", "true"),
    )
    jobterm("wait", 1, failed, named, *shared, code=1)
    jobterm.sh(f"cat {jobterm.job(named)['run_dir']}/model.pt", "--after", failed)
    kept = jobterm("clean", "1-5", "--yes").stderr
    for why in ("1: its batch", "2: still live", "3: job 7 waits", "4: a live job names"):
        assert f"kept {why}" in kept
    assert len(list(jobterm.home.glob("snapshots/*"))) == 2
    assert [job["id"] for job in jobterm.json(*EVERYTHING, "--yes")] == [shared[1]]
    assert len(list(jobterm.home.glob("snapshots/*"))) == 1
    assert jobterm.states() == ["done", "running", "failed", "done", "held"]


def test_a_job_resumed_while_it_asks_and_a_launch_in_progress_are_spared(jobterm, context):
    jobterm.sh("false", "--snapshot", "--wait", code=1)
    unfinished, copy = (aged(jobterm.home / "snapshots" / name) for name in (".part-x", "new"))
    ledger.enter(context, [ledger.Spot("", str(copy))])
    plan = plan_cleaning(context, None, age=0)
    assert plan.ids == [1] and len(plan.sizes) == 2
    jobterm("hold", "--all")
    jobterm("resume", 1)
    assert clean(context, plan) == ([], 0, [])
    assert all(os.path.exists(spot.path) for spot in plan.sizes)
    assert unfinished.exists() and copy.exists()


def test_the_copy_that_a_job_is_being_sent_to_stays(jobterm, context):
    job_id = jobterm.sh("true", "--hold")
    copy, unused = (aged(jobterm.home / "snapshots" / name) for name in ("waiting", "unused"))
    to = Destination(place=Place(frozen=str(copy), root=str(jobterm.home)))
    context.store.update([job_id], lambda job: job._replace(sending=to))
    jobterm(*EVERYTHING, "--yes")
    assert copy.exists() and not unused.exists()


def test_a_copied_state_spares_the_original_and_a_full_disk_is_freed(jobterm, tmp_path):
    jobterm.sh("true", "--wait")
    folder = Path(jobterm.job(1)["run_dir"])
    shutil.copytree(jobterm.home / "jobs", tmp_path / "copy/jobs")
    jobterm(*EVERYTHING, "--yes", env={"JOBTERM_HOME": str(tmp_path / "copy")})
    assert folder.exists()

    def forbid_writing():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    jobterm(*EVERYTHING, "--yes", preexec_fn=forbid_writing, env=env, code=1)
    assert not folder.exists()
    assert "Removed 1 job " in jobterm(*EVERYTHING, "--yes").stderr


def test_on_a_remote_it_leaves_results_and_other_machines_copies(jobterm, cluster, remote_folder):
    root = f"{remote_folder}/a b"
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{root}"')
    jobterm.write("train.py")
    jobterm.write("weights", "0" * (9 << 20))
    jobterm.sh("echo 1 > results/a", "--remote", "cluster", "--creates", "results/a", "--wait")
    cluster.run(
        f"cd '{root}/snapshots' && mkdir other .part-x && touch -d 2020-01-01 other .part-x"
    )
    assert "with --remote" in jobterm(*EVERYTHING, "--yes").stderr
    assert jobterm.states() == ["done"]
    listed = jobterm(*EVERYTHING, "--remote", "cluster", "--yes").stdout
    assert all(kind in listed for kind in ("run folder", "scheduler files", "upload cache"))
    left = cluster.run(f"cd '{root}'; find runs snapshots batches sync -mindepth 1; cat p*/*/*/a")
    assert (left, jobterm.jobs()) == ("snapshots/other\n1\n", [])


def test_a_named_job_goes_although_its_end_is_ahead_of_this_clock(jobterm, clock):
    jobterm.sh("true", "--wait")
    clock.jump(-3600)
    jobterm("clean", 1, "--yes")
    assert jobterm.jobs() == []
