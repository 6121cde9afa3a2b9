"""Jobs that were submitted without jobterm."""

from jobterm.actions.view.job_view import JobView
from jobterm.runner.sites.detect import sites_of
from jobterm.runner.sites.poll import poll_site
from tests.backends.condor.end_to_end.helpers import SHELL, THERE, listed, queue, submit
from tests.backends.slurm.end_to_end.helpers import blocked_on
from tests.harness import until


def test_waiting_jobs_are_explained_and_acted_on(laptop, account):
    cluster = submit(account, f"{SHELL}request_cpus = 500\nqueue 3")
    first, second, third = (f"condor:{cluster}.{n}" for n in range(3))
    shown = laptop("show", first).stdout
    assert "no machine meets TARGET.Cpus >= RequestCpus (RequestCpus = 500)" in shown

    assert [job["state"] for job in laptop.json("hold", first)] == ["held"]
    laptop("move", third, "--top")
    assert list(queue(account, "JobStatus", "JobPrio").values()) == [
        ["5", "0"],
        ["1", "0"],
        ["1", "1"],
    ]
    assert "submit it again" in laptop("edit", second, "--env", "A=1", code=1).stderr
    laptop("edit", first, "--cpus", 1)
    laptop("release", first)
    laptop("wait", first)

    assert [job["state"] for job in laptop.json("cancel", second, third)] == ["cancelled"] * 2
    assert queue(account, "JobStatus") == {}
    assert "knows no job" in laptop("show", f"condor:{cluster}.7", code=2).stderr


def test_a_log_that_is_still_on_the_jobs_machine_is_followed(laptop, account):
    script = f"echo early; echo oops >&2; {blocked_on('go').replace('~', account.home)}; echo late"
    text = f"""{SHELL}arguments = "-c '{script}; exit 4'"\noutput = out\nerror = err\n"""
    ref = f"condor:{submit(account, text + 'should_transfer_files = YES' + chr(10) + 'queue')}.0"
    until(lambda: laptop("logs", ref, code=None).stdout == "early\n")
    assert account.run("cat out", check=False) == ""
    assert laptop.log(ref, "--stderr") == "oops\n"
    with laptop.start("logs", ref, "-f") as following:
        assert following.stdout.readline() == "early\n"
        account.run("touch go")
        assert following.stdout.read() == "late\n"
    job = laptop.json("show", ref)
    assert (job["state"], job["exit_code"]) == ("failed", 4)
    assert " of " in job["attempts"][0]["usage"]["cpus"]


def test_the_queue_folds_by_dag_and_batch_and_says_why_a_job_is_held(laptop, account, context):
    idle = f"{SHELL}requirements = false\n"
    account.write("node.sub", f"{idle}queue")
    account.write("flow.dag", "JOB A node.sub\nJOB B node.sub\n")
    account.run("_CONDOR_DAGMAN_STARTUP_CYCLE_DETECT=false condor_submit_dag flow.dag")
    for _ in range(2):
        submit(account, f"{idle}batch_name = seeds\nqueue 2")
    broken = submit(
        account, f"{SHELL}should_transfer_files = YES\ntransfer_input_files = gone\nqueue"
    )
    ref = f"condor:{broken}.0"
    jobs = listed(laptop, lambda jobs: len(jobs) == 8 and jobs[ref]["state"] == "held")
    assert jobs[ref]["reason"].startswith("its input files could not be sent: ")

    sites = sites_of(context, "cluster", "")
    assert [site.backend for site in sites] == ["slurm", "condor"]
    poll_site(context, sites[1])
    view = JobView(context, sites)
    view.refresh()
    groups = {}
    for row in view.rows.values():
        groups.setdefault(row.group, []).append(row.name)
    assert sorted([*sorted(names)[:2], len(names)] for names in groups.values()) == [
        ["A", "B", 3],
        ["seeds", "seeds", 4],
        ["sh", 1],
    ]


def test_free_gpus_are_listed_by_kind(laptop):
    laptop.sh("sleep 300", "--gpu-type", "a100", "--cpus", 3)

    def offers():
        return {offer["gpu_type"]: offer for offer in laptop.json("gpus", *THERE)}

    found = until(lambda: (now := offers())["NVIDIA A100"]["gpus_free"] == 0 and now, offers)
    assert [offer["gpus_total"] for offer in found.values()] == [1, 1]
    assert found["NVIDIA A100"]["cpus_free"] <= found["NVIDIA A100"]["cpus_total"] - 3
