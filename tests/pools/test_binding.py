"""One queue over this machine, two plain hosts and Slurm."""

from collections import Counter

from jobterm.core.store.store import Store
from tests.harness import until
from tests.pools.conftest import CONFIG

# A job runs until the file `go` is in its run folder.
GATED = "until [ -e {run_dir}/go ]; do sleep 0.1; done"
SWEEP = f"""
[[job]]
name = "train"
command = "{GATED}; echo loss=0.{{n}}; echo {{n}} ${{MEMBER:-local}} >out/{{n}}.txt"
sweep = {{ n = "1..8" }}
gpus = 1
creates = "out/{{n}}.txt"

[[job]]
name = "report"
command = "cat out/*.txt >report.txt"
remote = "b"
creates = "report.txt"
"""


def let_go(lab, jobterm, job):
    job = jobterm.reaches(job, "running")
    if job["remote"]:
        lab[job["remote"]].run(f"mkdir -p {job['run_dir']} && touch {job['run_dir']}/go")
    else:
        jobterm.write(f"{job['run_dir']}/go")


def in_slurm(lab):
    return lab["c"].run("squeue --me -h -r -t PD,R -o %i").split()


def places(jobterm, *refs):
    return [(job["remote"] or "local", job["state"]) for job in jobterm.jobs(*refs)]


def test_a_sweep_fills_every_gpu_overflows_comes_back_and_is_reported(lab, jobterm, gpus):
    jobterm.write("sweep.toml", '[defaults]\nremote = "lab"\n' + SWEEP)
    dry = jobterm("launch", "sweep.toml", "--dry-run").stdout
    assert "n=3  (would start now on a, on GPU 0)" in dry
    assert "n=7  (would be queued with Slurm on c)" in dry and "partition=closed" in dry

    said = jobterm("launch", "sweep.toml").stderr
    assert "lab: 2 on this machine, 2 on a, 2 on b, 2 to Slurm on c. This machine must" in said
    busy = [(name, "running") for name in ("local", "local", "a", "a", "b", "b")]
    wanted = [*busy, ("c", "queued"), ("c", "queued"), ("b", "queued")]
    until(lambda: places(jobterm) == wanted, lambda: jobterm("ls").stdout)
    assert len(in_slurm(lab)) == 2 and jobterm.job(7)["pool"] == "lab"
    jobterm.waits_because(7, " | b: ")
    assert "6 already running, 3 already queued" in jobterm("launch", "sweep.toml").stderr

    let_go(lab, jobterm, 3)
    assert jobterm.reaches(8, "running")["remote"] == "a"
    assert len(in_slurm(lab)) == 1
    for job in (1, 2, 4, 5, 6, 7, 8):
        let_go(lab, jobterm, job)
    jobterm("wait", "sweep")
    ran = [f"{job['id']} {job['remote'] or 'local'}" for job in jobterm.jobs("1-8")]
    assert jobterm.read("report.txt").splitlines() == ran and not in_slurm(lab)
    assert {job["attempt"] for job in jobterm.jobs()} == {1}
    table = jobterm("results", "train").stdout
    assert all(f"0.{n}" in table for n in range(1, 9))
    assert "9 already done" in jobterm("launch", "sweep.toml").stderr


def test_overflow_runs_in_slurm_with_this_machine_off(lab, jobterm):
    jobterm.configure(CONFIG.format(partition="gpu"))
    script = f"{GATED}; echo $MEMBER >out/{{n}}"
    flags = ("--remote", "a,c", "--gpus", 2, "--sweep", "n=1,2", "--outputs", "out/")
    first, second = jobterm.ids("run", "--shell", *flags, "--", script)
    jobterm.reaches(first, "running")
    folder = jobterm.job(second)["run_dir"]
    jobterm.kill_all()
    lab["c"].run(f"mkdir -p {folder} && touch {folder}/go")
    until(lambda: not in_slurm(lab))
    let_go(lab, jobterm, first)
    jobterm("wait", first, second)
    assert (jobterm.read("out/1"), jobterm.read("out/2")) == ("a\n", "c\n")


def test_a_job_comes_back_from_htcondor(lab, jobterm):
    flags = ("--remote", "a,b/condor", "--gpus", 2, "--sweep", "n=1,2")
    flags += ("--condor", "requirements=false")
    jobterm("run", "--shell", *flags, "--", f"[ {{n}} = 2 ] || {GATED}")
    assert jobterm.job(2)["backend"] == "condor" and jobterm.job(2)["scheduler_id"]
    let_go(lab, jobterm, 1)
    jobterm("wait", 1, 2)
    assert places(jobterm) == [("a", "done")] * 2
    until(lambda: not lab["b"].run("condor_q -af ClusterId").split())


def test_a_silent_member_holds_up_no_other_and_joins_with_the_code_of_the_launch(lab, jobterm):
    jobterm.write("say.sh", "echo as launched")
    lab["a"].relay.cut()
    flags = ("--remote", "a,b", "--gpus", 2, "--sweep", "n=1,2")
    said = jobterm("run", "--shell", *flags, "--", f"sh say.sh {{n}}; {GATED}").stderr
    assert "It takes jobs once it answers" in said
    assert jobterm.reaches(1, "running")["remote"] == "b"
    jobterm.waits_because(2, "a: it has not answered")
    jobterm.write("say.sh", "echo changed")
    lab["a"].relay.restore()
    assert jobterm.reaches(2, "running")["remote"] == "a"
    until(lambda: jobterm.log(2) == "as launched\n", lambda: jobterm.log(2))


def test_a_job_on_a_member_that_drops_out_starts_nowhere_else(lab, jobterm):
    flags = ("--remote", "a,b", "--gpus", 2, "--sweep", "n=1..3")
    jobterm("run", "--shell", *flags, "--", f"echo ran {{n}}; {GATED}")
    until(lambda: jobterm("logs", 1, code=None).stdout)
    lab["a"].relay.cut()
    let_go(lab, jobterm, 2)
    let_go(lab, jobterm, 3)
    jobterm("wait", 2, 3)
    assert places(jobterm) == [("a", "running"), ("b", "done"), ("b", "done")]
    lab["a"].relay.restore()
    let_go(lab, jobterm, 1)
    jobterm("wait", 1)
    assert (jobterm.log(1), jobterm.job(1)["attempt"]) == ("ran 1\n", 1)


def test_a_member_that_cannot_take_the_keys_is_passed_over(lab, jobterm):
    jobterm.configure(CONFIG.format(partition="gpu"))
    dry = jobterm("run", "--remote", "lab", "--gpus", 3, "--dry-run", "--", "true")
    assert "would be queued with Slurm on c" in dry.stdout
    assert all(f"{name} is passed over: " in dry.stderr for name in ("local", "a", "b"))
    refusal = jobterm("run", "--remote", "a,b", "--gpus", 3, "--", "true", code=2).stderr
    assert "no member of a,b can take true" in refusal and jobterm.jobs() == []

    job = jobterm.sh("echo $MEMBER", "--remote", "a,c", "--hold")
    assert "a is passed over" in jobterm("edit", job, "--gpus", 3).stderr
    jobterm("release", job)
    assert jobterm.reaches(job)["state"] == "done" and jobterm.log(job) == "c\n"


def test_a_job_that_its_scheduler_refuses_waits_for_the_others(lab, jobterm):
    jobterm.configure(CONFIG.format(partition="absent"))
    flags = ("--remote", "a,c", "--gpus", 2, "--sweep", "n=1,2")
    said = jobterm("run", "--shell", *flags, "--", f"[ {{n}} = 2 ] || {GATED}").stderr
    assert "c is passed over: " in said and "invalid partition" in said
    assert "invalid partition" in jobterm("show", 2).stdout
    let_go(lab, jobterm, 1)
    jobterm("wait", 1, 2)
    assert places(jobterm) == [("a", "done")] * 2


def test_overflow_goes_to_the_scheduler_that_would_start_it_soonest(lab, jobterm):
    job = jobterm.sh("echo $SLURM_JOB_PARTITION", "--remote", "c,b/slurm")
    ended = jobterm.reaches(job)
    assert (ended["remote"], ended["backend"], jobterm.log(job)) == ("b", "slurm", "cpu\n")


def test_a_result_that_one_member_has_counts_for_the_pool_and_comes_home(lab, jobterm):
    flags = ("--creates", "made/model")
    jobterm.reaches(jobterm.sh("echo once >made/model", "--remote", "b", *flags))
    again = jobterm.sh("echo twice >made/model", "--remote", "a,b", *flags)
    follower = jobterm.sh("cat made/model", "--remote", "a", "--after", again)
    jobterm("wait", again, follower)
    assert jobterm.job(again)["state"] == "skipped"
    assert jobterm.read("made/model") == jobterm.log(follower) == "once\n"


def test_new_code_reaches_every_member_and_clean_spares_their_copies(lab, jobterm):
    jobterm.write("work.sh", "exit 1")
    flags = ("--remote", "a,b", "--gpus", 2, "--sweep", "n=1,2", "--hold")
    jobterm("run", "--shell", *flags, "--", f"sh work.sh {{n}} && {GATED}")
    jobterm("clean", "--remote", "b", "--older-than", "0s", "--yes")
    assert lab["b"].run(f"ls -d {copy_on(jobterm, 1, 'b')}")
    for job in (1, 2):
        jobterm("release", job)
        assert jobterm("wait", job, code=1) and jobterm.job(job)["remote"] == "a"
    jobterm.write("work.sh", "echo mended")
    assert "--new-code" in jobterm("resume", 1, 2, code=2).stderr
    jobterm("resume", 1, 2, "--new-code")
    until(lambda: Counter(places(jobterm)) == {("a", "running"): 1, ("b", "running"): 1})
    until(lambda: jobterm.log(1) == jobterm.log(2) == "mended\n")


def copy_on(jobterm, job, remote):
    members = Store(str(jobterm.home)).get(job).pool.members
    return next(each.place.frozen for each in members if each.remote == remote)


def test_send_and_resume_take_a_job_into_a_pool_and_out_of_it(lab, jobterm):
    job = jobterm.sh("mkdir -p out; echo $MEMBER | tee out/at", "--remote", "c", "--outputs", "out")
    jobterm("hold", job)
    assert "to lab" in jobterm("send", job, "--remote", "lab").stderr
    assert (jobterm.job(job)["pool"], jobterm.job(job)["state"]) == ("lab", "held")
    assert "in the pool lab already" in jobterm("send", job, "--remote", "lab", code=1).stderr
    assert "leaves the pool lab" in jobterm("send", job, "--remote", "b").stderr
    jobterm("release", job)
    assert jobterm.reaches(job)["pool"] is None and jobterm.log(job) == "b\n"
    jobterm("resume", job, "--rerun", "--remote", "a,b", "--wait")
    assert (jobterm.job(job)["pool"], jobterm.read("out/at")) == ("a,b", "a\n")


def test_mistakes_in_a_pool_are_named(jobterm):
    for table, words in (
        ("[pool.p]\nremotes = []", "at least one machine"),
        ('[pool.p]\nremotes = ["p"]', "is a pool's name"),
        ('[pool.p]\nremotes = ["a/lsf"]', "lsf"),
        ('[pool.local]\nremotes = ["a"]', "is a machine's name"),
    ):
        jobterm.configure(table)
        assert words in jobterm("run", "--", "true", code=2).stderr


def test_a_pools_name_serves_the_commands_that_look(lab, jobterm):
    jobterm.configure(CONFIG.format(partition="gpu") + "[pool.far]\nremotes = ['a', 'b']")
    followed = jobterm("run", "--remote", "far", "--follow", "--shell", "--", "echo on $MEMBER")
    assert "on a\n" in followed.stdout
    held = jobterm.sh("true", "--remote", "far", "--hold")
    assert held in [job["id"] for job in jobterm.json("ls", "--remote", "far")]
    assert jobterm("gpus", "--remote", "far").stdout.count("RTX 4090") == 4
    assert jobterm.json("show", held)["pool"] == "far"
    assert 'remote = "far"' in jobterm("export", held).stdout


def test_a_pool_and_its_members_see_each_others_duplicates(lab, jobterm):
    queue = '[[job]]\ncommand = "echo {n}"\nsweep = { n = %s }'
    assert jobterm.launch(queue % [1], "--remote", "lab", "--hold") == [1]
    jobterm.launch(queue % [1, 2], "--remote", "b", "--hold")
    jobterm.launch(queue % [1, 2], "--remote", "lab", "--hold")
    assert [(job["params"]["n"], job["pool"]) for job in jobterm.jobs()] == [
        ("1", "lab"),
        ("2", None),
    ]


def test_a_job_changes_to_a_scheduler_that_has_room(lab, jobterm):
    lab["b"].wrap("condor_status", "true")  # no slot is free
    job = jobterm.sh("true", "--remote", "c,b/condor")
    assert jobterm.job(job)["backend"] == "slurm" and len(in_slurm(lab)) == 1
    lab["b"].run("rm bin/condor_status")
    ended = jobterm.reaches(job, "done", patience=120)
    assert (ended["backend"], ended["attempt"]) == ("condor", 1) and not in_slurm(lab)
