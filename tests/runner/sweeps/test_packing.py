import shutil

from jobterm.actions.view.job_view import JobView
from jobterm.actions.wait import is_stuck
from jobterm.core.spec import Pack
from tests.backends.slurm.end_to_end.helpers import NEVER, blocked_on, lines_of, squeue
from tests.harness import ROOT, until


def pack(jobterm, count, code, *flags, how="2"):
    return jobterm.ids(
        "run", "--sweep", f"n=1..{count}", "--pack", how, *flags, "--shell", "--", code
    )


def test_the_example_runs_in_two_of_the_schedulers_jobs(scheduler):
    shutil.copytree(ROOT / "examples/packed", scheduler.project, dirs_exist_ok=True)
    assert "factor-worker: 2 jobs" in scheduler("launch", "packed.toml", "--dry-run").stdout
    ids = scheduler.ids("launch", "packed.toml", "--wait")
    assert len(ids) == 60 and scheduler.log(ids[2]) == "100003: 100003\n"
    assert len({job["scheduler_id"] for job in scheduler.jobs()}) <= 2


TRANSFER = ("--condor", "should_transfer_files=YES")


def test_workers_that_share_no_files_get_fixed_shares(condor):
    condor.write("data", "in")
    code = """echo $(cat data) {n} $_CONDOR_SCRATCH_DIR; echo {n} >out/{n}.txt
    [ {n} != 3 ] || [ -e {run_dir}/tried ] || { touch {run_dir}/tried; exit 4; }"""
    ids = pack(condor, 5, code, *TRANSFER, "--creates", "out/{n}.txt", "--retries", 1)
    condor("wait", *ids)
    logs = [condor.log(each).split() for each in ids]
    assert [log[:2] for log in logs] == [["in", str(n)] for n in range(1, 6)]
    assert logs[0][2] == logs[4][2] != logs[1][2] == logs[3][2]
    assert [each["exit_code"] for each in condor.json("show", 3)["attempts"]] == [4, 0]
    condor("pull", *ids)
    assert len(list(condor.project.glob("out/*.txt"))) == 5


def test_a_fixed_share_is_dealt_again_until_its_worker_runs(condor):
    ids = pack(condor, 3, "sleep 300", *TRANSFER, "--wait-for", "file=~/go", how="1")
    first = condor.job(2)["scheduler_id"]
    condor("cancel", 1)
    until(lambda: condor.job(2)["scheduler_id"] not in (first, None), condor.jobs)
    condor("run", "--", "sh", "-c", "touch ~/go")
    condor.waits_because(2, "its worker runs")
    assert "all its 2 points" in condor("hold", 2, code=1).stderr
    assert "all its 2 points" in condor("cancel", 2).stderr
    assert condor.job(2)["reason"].startswith("not cancelled yet: its worker has started")
    condor("cancel", 3)
    until(lambda: condor.states(*ids) == ["cancelled"] * 3, condor.jobs)


def test_direct_jobs_pass_over_it(jobterm):
    jobterm("wait", *pack(jobterm, 3, "true"))


def test_each_point_is_a_job_to_cancel_hold_retry_and_resume(scheduler, account):
    code = f"""echo {{n}} >> ~/ran; trap 'echo saved; exit 0' TERM
    case {{n}} in 1) {blocked_on("never")} ;; 4) [ {{attempt}} = 2 ] ;; esac"""
    pack(scheduler, 5, code, "--retries", 1, how="1")
    until(lambda: lines_of(account, "ran") == ["1"])
    # As a worker leaves it that is killed while it takes the last point.
    account.run("""list=$(find . -path '*/packs/*')
        : >"${list%/packs/*}/claims/$(sed -n '5s/ .*//p' "$list")" """)
    scheduler("cancel", 2)
    scheduler("hold", 3)
    scheduler.reaches(1, "running")
    scheduler("cancel", 1)
    wanted = ["cancelled", "cancelled", "held", "done", "done"]
    until(lambda: scheduler.states() == wanted, scheduler.jobs, patience=120)
    assert scheduler.log(1).endswith("saved\n")
    scheduler("release", 3)
    scheduler("resume", 2)
    scheduler("wait", 2, 3)
    assert sorted(lines_of(account, "ran")) == ["1", "2", "3", "4", "4", "5"]


def test_slots_get_their_own_gpus_or_share_one(slurm, account):
    code = f"echo $CUDA_VISIBLE_DEVICES >> ~/gpus; {blocked_on('go')}"
    ids = pack(slurm, 2, code, "--gpus", 1, how="workers=1,slots=2")
    assert len(set(until(lambda: len(seen := lines_of(account, "gpus")) == 2 and seen))) == 2
    account.run("touch go; rm gpus")
    slurm("wait", *ids)
    slurm("wait", *pack(slurm, 3, code, "--gpu-memory", "2G", how="workers=1,slots=3"))
    assert len(set(lines_of(account, "gpus"))) == 1


def test_a_killed_worker_loses_only_the_point_that_it_ran(slurm, account):
    code = f"echo {{n}} >> ~/ran; [ {{n}} != 2 ] || {blocked_on('never')}"
    ids = pack(slurm, 4, code, how="1")
    slurm.reaches(2, "running")
    account.run("kill -9 $(pgrep -u $(id -u) -f '/batche[s]/|/neve[r]')", check=False)
    slurm("wait", *ids, code=1)
    assert slurm.states() == ["done", "failed", "done", "done"]
    assert "its worker" in slurm.job(2)["reason"]
    assert lines_of(account, "ran") == ["1", "2", "3", "4"]


def test_steps_keep_their_order_around_a_packed_one(scheduler, account):
    ids = scheduler.launch("""
        [[job]]
        command = "echo first >> ~/ran"
        [[job]]
        command = "echo point >> ~/ran"
        sweep = { n = "1..3" }
        pack = 2
        [[job]]
        command = "echo last >> ~/ran"
    """)
    scheduler("wait", *ids)
    assert lines_of(account, "ran") == ["first", "point", "point", "point", "last"]


def test_a_merge_follows_packed_points_that_failed_or_were_cancelled(scheduler, account):
    scheduler.launch("""
        [[job]]
        name = "one"
        command = "case {n} in 0) touch ~/up; sleep 200 ;; 1) exit 1 ;; esac"
        sweep = { n = "0..2" }
        pack = 1
        [[job]]
        command = "true"
        after_each = "one"
        [[job]]
        command = "true"
    """)
    until(lambda: "up" in account.run("ls").split())
    scheduler("cancel", 1)
    scheduler.reaches(7, "done")
    assert scheduler.states() == ["cancelled", "failed", "done", "held", "held", "done", "done"]


def test_workers_stop_by_themselves_at_max_failures(scheduler):
    ids = pack(scheduler, 30, "[ {n} -gt 2 ]", "--max-failures", 2, how="1")
    assert "max_failures = 2" in scheduler("wait", *ids, code=1).stderr
    assert scheduler.states() == ["failed"] * 2 + ["held"] * 28
    scheduler("release", *ids[2:])
    scheduler("wait", *ids[2:])


def test_workers_leave_the_queue_with_their_last_point(slurm, account):
    ids = pack(slurm, 3, "true", *NEVER)
    slurm.waits_because(1, "no worker runs yet")
    assert len(squeue(account)) == 2
    slurm("cancel", *ids)
    until(lambda: slurm.states() == ["cancelled"] * 3 and not squeue(account))


def test_what_a_worker_cannot_do_is_refused(slurm):
    said = slurm("run", "--pack", 2, "--nodes", 2, "--", "true", code=2).stderr
    assert "`nodes` does not work with this `pack`" in said


def test_points_that_their_workers_have_left_still_wait(jobterm, context):
    ids = jobterm.ids("run", "--sweep", "n=1,2", "--hold", "--", "true")

    def left(job):
        there = job._replace(backend="slurm", spec=job.spec._replace(pack=Pack()), machine="other")
        return there._replace(holder="dependency").with_attempt(submit_attempted=True)

    context.store.update(ids, left)
    rows = JobView(context).rows_of(ids)
    assert [(row.state, is_stuck(row)) for row in rows] == [("queued", False)] * 2
    assert rows[0].reason.startswith("waiting for new workers")
