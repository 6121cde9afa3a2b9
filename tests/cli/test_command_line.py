import pytest

from jobterm.cli.job_flags import job_keys
from jobterm.cli.parser import parse
from jobterm.cli.verbs import VERBS
from jobterm.cli.verbs import run as run_verb
from tests.harness import blocked_on


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help_with_an_example(verb, capsys):
    from jobterm.cli.main import main

    with pytest.raises(SystemExit) as left:
        main([verb, "--help"])
    assert left.value.code == 0
    assert f"jobterm {verb}" in capsys.readouterr().out.partition("example:\n")[2]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("lanch q.toml", "Did you mean 'launch'?"),
        ("run --gpu 1 -- true", "Did you mean '--gpus'?"),
        ("run --time 90 -- true", '--time: 90 is ambiguous: add a unit, as in "90m"'),
        ("run --gpus 0,1 -- true", "--gpu-ids"),
        ("run --gpus 1 2 -- true", "unexpected '2' before --"),
        ("run --gpus 1", "there is no command"),
        ("launch qeue.toml", "Did you mean 'queue.toml'?"),
        ("launch queue.toml --start-from trian", "Did you mean 'train'?"),
        ("launch queue.toml --set epoch=3", "Did you mean 'epochs'?"),
        ("logs 7", "there is no job 7. The newest is 1"),
        ("cancel trian", "Did you mean 'train'?"),
        ("cancel 1 --signal NOPE", "not a signal"),
        ("ls --state faild", "Did you mean 'failed'?"),
        ("wait 1 --timeout 5", "--timeout: 5 is ambiguous"),
        ("logs 1 --attempt 9", "has no attempt 9"),
        ("hold", "name the jobs"),
        ("", "the console needs a terminal"),
    ],
)
def test_bad_input_exits_2_with_the_fix_and_changes_nothing(jobterm, words, said):
    queue = "[params]\nepochs = 1\n[[job]]\nname = 'train'\ncommand = 'echo {epochs}'"
    jobterm.launch(queue, "--hold")
    refused = jobterm(*words.split(), code=2)
    assert said in refused.stderr
    assert refused.stdout == ""
    assert jobterm.states() == ["held"]


def test_jobs_are_named_by_id_range_name_or_last(jobterm):
    queue = "[[job]]\nname = 'a'\ncommand = 'true'\n[[job]]\nname = 'b'\ncommand = 'true'"
    for _ in range(2):
        jobterm.launch(queue, "--hold", "--allow-duplicate")
    jobterm("run", "--hold", "--name", "7", "true")
    meant = {"2-9": [2, 3, 4, 5], "1,3": [1, 3], "queue": [3, 4], "a": [3], "last": [5]}
    assert {word: [job["id"] for job in jobterm.jobs(word)] for word in meant} == meant
    assert "no job 7" in jobterm("ls", "7", code=2).stderr
    assert "means 2 jobs" in jobterm("show", "queue", code=2).stderr
    jobterm.launch(queue, "--hold", name="elsewhere/queue.toml")
    assert [job["id"] for job in jobterm.jobs("queue")] == [3, 4]
    assert "live in 2 projects (1-4 in" in jobterm("cancel", "queue", code=2, cwd="/").stderr


def test_ls_keeps_to_the_latest_ended_jobs_and_shows_names_as_text(jobterm):
    jobterm("run", "--wait", "--sweep", "n=1..25", "--", "true", "{n}")
    jobterm("run", "--hold", "--name", "[/a]\x1b[31m\n日本", "true")
    assert (len(jobterm.json("ls")), len(jobterm.json("ls", "--all"))) == (21, 26)
    assert len(jobterm.json("ls", "--state", "done")) == 25
    *_, line = jobterm("ls").stdout.splitlines()
    assert line.split() == ["26", "held", "[/a]", "日本", "held", "by", "you"]


def test_wait_tells_a_timeout_from_a_failure(jobterm):
    job = jobterm.sh(blocked_on("go") + "; false")
    jobterm("wait", job, "--timeout", "0.2s", code=124)
    jobterm.write("go")
    assert jobterm.json("wait", job, code=1)[0]["state"] == "failed"


def test_logs_gives_the_last_lines_and_follows_to_the_end(jobterm):
    job = jobterm.sh(f"seq 100000; touch printed; {blocked_on('go')}; printf end")
    jobterm("wait", jobterm.sh(blocked_on("printed")))
    assert jobterm.log(job, "-n", 2) == "99999\n100000\n"
    assert len(jobterm.log(job, "-n", 70000).split()) == 70000
    with jobterm.start("logs", job, "-f", "-n", 1) as follower:
        assert follower.stdout.readline() == "100000\n"
        jobterm.write("go")
        assert follower.stdout.read() == "end"
    assert jobterm.json("logs", job, "-n", 1)[0]["text"] == "end"


def test_following_a_sweep_labels_each_line(jobterm):
    followed = jobterm("run", "--follow", "--sweep", "n=1,2", "--", "echo", "said {n}").stdout
    assert sorted(followed.splitlines()[2:]) == ["1 echo n=1 | said 1", "2 echo n=2 | said 2"]


def test_a_near_miss_of_a_flag_in_any_group_gets_a_hint(jobterm):
    for words, meant in (
        ("move 1 --top --befor", "--before"),
        ("resume 1 --new-cod", "--new-code"),
        ("run --gpu-memor", "--gpu-memory"),
        ("ls --remot", "--remote"),
    ):
        assert f"Did you mean '{meant}'" in jobterm(*words.split(), code=2).stderr


@pytest.mark.parametrize("key", ["snapshot", "prune"])
@pytest.mark.parametrize("value", ["true", "false"])
def test_a_switch_takes_the_value_that_a_queue_file_gives_it(key, value):
    call = parse("run", run_verb, [f"--{key}", value, "--", "echo"])
    assert (job_keys(call, with_site=False), call.tail) == ({key: value}, ["echo"])
