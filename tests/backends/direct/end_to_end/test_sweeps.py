from signal import SIGINT, SIGKILL

import pytest

from tests.harness import blocked_on, until

BLOCKED = blocked_on("go")
SEEDS = f"""
[[job]]
name = "train"
command = "echo {{seed}} >>trace; [ {{seed}} != 3 ] || {BLOCKED}; touch out/{{lr}}-{{seed}}"
sweep = {{ lr = [1e-3], seed = "1..3" }}
creates = "out/{{lr}}-{{seed}}"

[[job]]
name = "report"
command = "ls out >report-$JOBTERM_ID"
after = ["train"]
"""


def test_a_second_launch_queues_only_what_is_neither_done_nor_live(jobterm):
    jobterm.write("out/.keep")
    jobterm.launch(SEEDS)
    jobterm("wait", 1, 2)
    jobterm("cancel", "report")
    flags = ("queue.toml", "--sweep", "seed=1..5")
    dry = jobterm("launch", *flags, "--dry-run").stdout
    assert "skipped: out/1e-3-1 exists" in dry
    assert "already running as job 3" in dry
    assert "touch out/1e-3-5" in dry
    assert len(jobterm.jobs()) == 4

    assert "3 queued, 2 already done, 1 already running" in jobterm("launch", *flags).stderr
    jobterm("wait", 7, 8)
    assert jobterm.job(9)["reason"] == "after 3 train"
    assert jobterm.ids("launch", *flags) == []
    jobterm.write("go")
    jobterm("wait", "queue")
    assert sorted(jobterm.read("trace").split()) == ["1", "2", "3", "4", "5"]
    assert len(jobterm.read("report-9").split()) == 5
    assert "4 queued" in jobterm("launch", "queue.toml", "--rerun", "--wait").stderr


def test_a_live_report_also_waits_for_seeds_that_are_added_and_the_name_covers_all(jobterm):
    jobterm.write("out/.keep")
    jobterm.launch(SEEDS.replace("touch", "echo loss=0.{seed}; touch"))
    jobterm("wait", 1, 2)
    jobterm("launch", "queue.toml", "--sweep", "seed=1..4", "--hold")
    assert [job["id"] for job in jobterm.jobs("queue")] == [3, 4, 5, 6, 7]
    jobterm.write("go")
    jobterm("wait", 3)
    assert jobterm.job("report")["reason"] == "after 7 train, which is held"
    jobterm("release", "queue")
    jobterm("wait", "queue")
    assert len(jobterm.read("report-4").split()) == 4
    [group] = jobterm.json("results", "queue", "--group-by", "lr")
    assert sorted(group["ids"]) == [1, 2, 3, 7]


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_launching_again_frees_what_a_mended_failure_held(jobterm, stopped, by_hand):
    queue = SEEDS.replace(BLOCKED, "exit 1")
    if stopped:
        queue = 'on_failure = "stop"' + queue.replace('after = ["train"]', "")
    jobterm.write("out/.keep")
    jobterm.launch(queue)
    jobterm("wait", 1, 2, 3, code=1)
    assert "4 report is held" in jobterm("launch", "queue.toml", "--sweep", "seed=1,2").stderr
    if by_hand:
        jobterm.write("out/1e-3-3")
    jobterm.write("queue.toml", queue.replace("exit 1", "sleep 0.3"))
    assert "held" not in jobterm("launch", "queue.toml", "--wait").stderr
    assert jobterm.states(3, 4) == ["failed", "done"]
    assert len(jobterm.read("report-4").split()) == 3


def test_allow_duplicate_and_another_environment_are_queued_again(jobterm):
    assert jobterm.launch("[[job]]\ncommand = 'true'", "--hold") == [1]
    assert jobterm.ids("launch", "queue.toml", "--hold") == []
    assert jobterm.ids("launch", "queue.toml", "--hold", "--env", "A=1") == [2]
    assert jobterm.ids("launch", "queue.toml", "--hold", "--allow-duplicate") == [3]


def test_launches_of_one_file_at_once_queue_it_once(jobterm):
    jobterm.write("queue.toml", "[[job]]\ncommand = 'true {n}'\nsweep = { n = '1..50' }")
    clients = [jobterm.start("launch", "queue.toml", "--hold") for _ in range(4)]
    assert sorted(len(each.communicate()[0].split()) for each in clients) == [0, 0, 0, 50]


def test_exit_0_without_the_result_is_a_failure(jobterm):
    job = jobterm.reaches(jobterm.sh("true", "--creates", "model.pt"))
    assert (job["state"], job["reason"]) == ("failed", "it exited 0 but did not create model.pt")


def test_values_never_become_shell_syntax(jobterm):
    values = ["a b; touch hit", "$(touch hit)", 'it\'s "so"', "*"]
    points = ", ".join(f"{{ v = '''{value} ''' }}" for value in values)
    command = """printf '%s|' {v} "{v}" '{v}' "$JOBTERM_V" '${v}' | awk '{print $0}'"""
    jobterm.launch(f"[[job]]\ncommand = '''{command} '''\nsweep = [{points}]", "--wait")
    for job_id, value in enumerate(values, 1):
        assert jobterm.log(job_id) == f"{value} |" * 4 + "${v}|\n"
    assert not (jobterm.project / "hit").exists()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("sweep = { s = [1, 2] }\ncreates = 'out'", "queue.toml:5: 'a s=1' and 'a s=2' share"),
        ("sweep = { s = [1, 2] }\nlog = 'a.log'", "share the log path a.log"),
        ("sweep = { s = [1, 2] }\nlog = '{ss}'", "put {s} in it. {ss} is no parameter"),
        ("sweep = { s = [] }", "queue.toml:4: sweep: the axis 's' is empty"),
        ("after = ['b']\n[[job]]\nname = 'b'\ncommand = 'true'\nafter = ['a']", "a cycle"),
        ("after = [99]", "there is no job 99"),
        ("cwd = 'nowhere'", "queue.toml:4: the folder"),
        ("nodes = 2", "queue.toml:4: nodes needs a scheduler"),
        ("nodes = 2\nremote_dir = 'x'", "\nqueue.toml:5: remote_dir names a folder on a remote"),
    ],
)
def test_a_launch_that_cannot_work_queues_nothing(jobterm, keys, words):
    jobterm.write("queue.toml", f"[[job]]\nname = 'a'\ncommand = 'true'\n{keys}")
    assert words in jobterm("launch", "queue.toml", code=2).stderr
    assert jobterm.jobs() == []


@pytest.mark.parametrize(("ending", "said"), [(SIGKILL, ""), (SIGINT, "Nothing was queued.")])
def test_a_sweep_that_is_ended_midway_leaves_nothing_and_its_ids_unused(jobterm, ending, said):
    client = jobterm.start("run", "--hold", "--sweep", "n=1..20000", "--", "echo", "{n}")
    until(lambda: any(jobterm.home.glob("staging/*/50.toml")))
    client.send_signal(ending)
    assert client.communicate()[1].strip() == said
    assert jobterm.jobs() == []
    assert jobterm.sh("true") == 20001


def test_a_range_with_a_dash_is_one_value_and_the_launch_says_so(jobterm):
    done = jobterm("run", "--hold", "--sweep", "seed=1-3", "--", "echo", "{seed}")
    assert done.stdout.split() == ["1"]
    assert "the one value 1-3; a range is 1..3" in done.stderr
