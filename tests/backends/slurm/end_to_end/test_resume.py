from tests.backends.slurm.end_to_end.helpers import blocked_on, lines_of

QUEUE = """
    [[job]]
    name = "prepare"
    command = "echo prepare >> ~/ran"
    [[job]]
    name = "train"
    command = "echo train {n} {gpus} $CUDA_VISIBLE_DEVICES >> ~/ran; [ {n} != 2 -o {attempt} != 1 ]"
    sweep = { n = [1, 2, 3] }
    [[job]]
    name = "report"
    command = "echo report >> ~/ran"
    after = ["train"]
"""


def test_the_failed_task_on_more_gpus_then_from_a_step(laptop, account):
    laptop.launch(QUEUE, "--wait", code=1)
    assert laptop.states() == ["done", "done", "failed", "done", "held"]
    account.run("rm ran")
    laptop("resume", 3, "--gpus", "2")
    laptop("wait", "queue")
    again, report = lines_of(account, "ran")
    assert (again.split()[:3], again.count(","), report) == (["train", "2", "2"], 1, "report")

    account.run("rm ran")
    laptop("resume", "queue", "--start-from", "train", "--gpus", "0")
    laptop("wait", "queue")
    *points, report = lines_of(account, "ran")
    assert (sorted(points), report) == (["train 1 0", "train 2 0", "train 3 0"], "report")
    assert [job["attempt"] for job in laptop.jobs()] == [1, 2, 3, 2, 2]


def test_a_resumed_step_keeps_its_place_in_the_sequence(laptop, account):
    laptop.launch(f"""
        [[job]]
        command = "[ {{attempt}} = 2 ] && sleep 1 && echo first >> ~/ran"
        [[job]]
        command = "{blocked_on("go")}; echo second >> ~/ran"
        [[job]]
        command = "echo third >> ~/ran"
    """)
    laptop.reaches(2, "running")
    laptop("resume", 1)
    account.run("touch go")
    laptop("wait", "queue")
    assert lines_of(account, "ran") == ["second", "first", "third"]


def test_a_cancelled_step_does_not_stop_the_batch(laptop, account):
    laptop.launch("""
        on_failure = "stop"
        [[job]]
        command = "sleep 200"
        [[job]]
        command = "false"
        [[job]]
        command = "true"
    """)
    laptop("cancel", 1)
    laptop("wait", "queue", code=1)
    assert laptop.states() == ["cancelled", "failed", "held"]
    laptop("release", 3)
    assert laptop.reaches(3)["state"] == "done"
