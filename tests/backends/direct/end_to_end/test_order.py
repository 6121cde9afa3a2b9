import subprocess
import time

from tests.harness import blocked_on


def steps(**commands):
    return "".join(f"[[job]]\nname = '{name}'\n{keys}\n" for name, keys in commands.items())


def test_a_failure_holds_only_what_comes_after_it_until_it_is_resumed(jobterm):
    jobterm.launch(
        steps(
            train="command = 'test -e fixed'",
            report="command = 'true'\nafter = ['train']",
            mail="command = 'true'\nafter = ['report']",
            other="command = 'true'",
        )
    )
    assert "which failed" in jobterm("wait", "queue", code=1).stderr
    assert jobterm.states() == ["failed", "held", "held", "done"]
    assert "resume that" in jobterm("release", 2, code=1).stderr
    jobterm.write("fixed")
    assert "resumed too" in jobterm("resume", "mail").stderr
    jobterm("wait", "queue")


def test_on_failure_stop_holds_later_steps_and_release_lets_one_go(jobterm):
    queue = steps(a="command = 'false'", b="command = 'true'", c="command = 'true'")
    jobterm.launch("on_failure = 'stop'\n" + queue, "--wait", code=1)
    assert jobterm.states() == ["failed", "held", "held"]
    jobterm("release", "b")
    jobterm("wait", "b")
    jobterm("resume", "queue", "--start-from", "b")
    jobterm("wait", "b", "c")
    assert [(job["state"], job["attempt"]) for job in jobterm.jobs()] == [
        ("failed", 1),
        ("done", 2),
        ("done", 1),
    ]


def test_any_order_runs_side_by_side_within_locks_and_max_parallel(jobterm):
    jobterm.configure(local="cpus = 8")
    wait = f"command = '{blocked_on('go')}'"
    jobterm.launch(
        "order = 'any'\n"
        + steps(
            a=f"{wait}\nlock = 'data'",
            b=f"{wait}\nlock = 'data'",
            c=f"{wait}\nsweep = {{ n = '1..3' }}\nmax_parallel = 2",
        )
    )
    jobterm.reaches(4, "running")
    assert jobterm.states() == ["running", "queued", "running", "running", "queued"]
    assert jobterm.job(2)["reason"] == "the lock 'data' is held by 1 a"
    assert "at most 2" in jobterm.job(5)["reason"]
    jobterm.write("go")
    jobterm("wait", "queue")


def test_move_changes_the_order_and_no_id(jobterm):
    jobterm.configure(local="cpus = 1")
    jobterm("hold", "--all")
    jobterm("run", "--sweep", "n=1..5", "--shell", "--", "echo {id} >>trace")
    assert "release --all" in jobterm.job(1)["reason"]
    jobterm("move", "4-5", "--top")
    jobterm("move", 1, "--bottom")
    jobterm("move", 3, "--before", 5)
    jobterm.sh("echo {id} >>trace")
    assert [job["id"] for job in jobterm.json("ls")] == [4, 3, 5, 2, 1, 6]
    jobterm("release", "--all")
    jobterm("wait", "1-6")
    assert jobterm.read("trace").split() == ["4", "3", "5", "2", "1", "6"]
    assert "only a waiting job" in jobterm("move", 1, "--top", code=1).stderr


def test_a_held_job_waits_for_release_and_can_be_edited(jobterm):
    first = jobterm.sh("echo $WORD", "--hold", "--env", "WORD=old")
    second = jobterm.sh("true", "--after", "last")
    assert "which is held" in jobterm.job(second)["reason"]
    assert "would wait for itself" in jobterm("edit", first, "--after", second, code=2).stderr
    assert "launch it again" in jobterm("edit", first, "--snapshot", code=2).stderr
    [edited] = jobterm.json("edit", first, "--env", "WORD=new", "--name", "renamed")
    assert (edited["name"], edited["state"]) == ("renamed", "held")
    jobterm("edit", first, env={"EDITOR": "sed -i s/new/newer/", "VISUAL": ""})
    broken = jobterm("edit", first, code=2, env={"EDITOR": "sed -i '1a gpu = 1'", "VISUAL": ""})
    assert ":2: unknown key 'gpu'" in broken.stderr
    jobterm("release", "--all")
    jobterm("wait", second)
    assert jobterm.log(first) == "newer\n"


def test_each_wait_for_condition_opens_its_gate(jobterm, clock):
    other = subprocess.Popen(["sleep", "600"])
    soon = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(clock.now() + 3600))
    conditions = ["file=ready", f"pid_exit={other.pid}", "log=a.log,matches=^loss [0-9]$"]
    gated = [jobterm.sh("true", "--wait-for", each) for each in conditions]
    jobterm.sh("true", "--wait-for", "log=absent.log,matches=x,if_missing=start", "--wait")
    timed_id = jobterm.sh("true", "--wait-for", f"at={soon}")
    jobterm.waits_because(timed_id, "waiting")
    clock.advance(3600)
    timed = jobterm.reaches(timed_id, "done")
    assert timed["started"][:19] >= soon.replace(" ", "T")
    assert [job["reason"].split(" (")[0] for job in jobterm.jobs(*gated)] == [
        "waiting for ready to exist",
        f"waiting for pid {other.pid} to exit",
        "waiting for a.log to say '^loss [0-9]$'",
    ]
    jobterm.write("ready")
    jobterm.write("a.log", "loss 3\n" + "later lines\n" * 200_000)
    other.kill()
    other.wait()
    jobterm("wait", *gated)


def test_skip_wait_skips_the_condition_and_not_a_busy_gpu(jobterm, gpus):
    gpus.occupy(0)
    queue = "wait_for = [{ file = 'never' }]\n" + steps(
        cpu="command = 'true'", gpu="command = 'true'\ngpu_ids = [0]"
    )
    jobterm.launch(queue, "--skip-wait")
    jobterm("wait", "cpu")
    jobterm.waits_because("gpu", "GPU 0 is used by")
