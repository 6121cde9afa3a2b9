from tests.harness import blocked_on, until

FROZEN = """
[[job]]
command = ["sh", "train.sh"]
snapshot = true
inputs = ["data"]
outputs = ["plots"]
creates = "results/a.txt"
"""
CHECKPOINTED = """
[[job]]
command = ["sh", "train.sh"]
checkpoint = "{run_dir}/*.pt"
resume_args = ["--resume", "{checkpoint}"]
resume_env = { RESUMED = "yes" }
"""


def test_a_frozen_job_runs_the_code_of_its_launch_and_its_results_outlive_the_copy(jobterm):
    jobterm.write(".gitignore", "data\nsecret\n")
    jobterm.write("data/x", "rows\n")
    jobterm.write("secret")
    jobterm.write("train.sh", "ls; cat data/x >results/a.txt; echo $JOBTERM_SOURCE_DIR >plots/p")
    jobterm.launch(FROZEN, "--hold")
    jobterm.write("train.sh", "exit 1")
    jobterm("release", 1)
    jobterm("wait", 1)
    assert jobterm.log(1).split() == ["data", "plots", "queue.toml", "results", "train.sh"]
    assert jobterm.read("results/a.txt") == "rows\n"
    assert jobterm.read("plots/p") == f"{jobterm.project}\n"
    assert "1 already done" in jobterm("launch", "queue.toml").stderr


def test_a_file_that_the_copy_left_out_is_named_with_the_fix(jobterm):
    jobterm.write(".gitignore", "data\n")
    jobterm.write("data/tool", "#!/bin/sh\n").chmod(0o755)
    for command in (["data/tool"], ["python", "-c", "open('data/tool')"]):
        [job] = jobterm.json("run", "--snapshot", "true", "--wait", "--", *command, code=1)
        assert job["reason"].startswith("data/tool is in the project")


def test_resume_asks_which_code_only_once_it_has_changed(jobterm):
    jobterm.write("data/x")
    jobterm.write("train.sh", "echo old; date >plots/p; exit 1")
    jobterm.launch(FROZEN, "--wait", code=1)
    jobterm("resume", 1)
    jobterm("wait", 1, code=1)
    jobterm.write("train.sh", "echo new; touch results/a.txt")
    assert "--new-code" in jobterm("resume", 1, code=2).stderr
    jobterm("resume", 1, "--same-code")
    jobterm("wait", 1, code=1)
    jobterm("resume", 1, "--new-code")
    jobterm("wait", 1)
    assert [jobterm.log(1, "--attempt", n) for n in (2, 3, 4)] == ["old\n", "old\n", "new\n"]


def test_later_attempts_get_the_newest_checkpoint_unless_fresh(jobterm):
    saving = '[ $JOBTERM_ATTEMPT = 1 ] || touch -d "$JOBTERM_ATTEMPT hours ago" '
    jobterm.write(
        "train.sh", f'echo "$@" $RESUMED; {saving}$JOBTERM_RUN_DIR/$JOBTERM_ATTEMPT.pt; false'
    )
    jobterm.launch(CHECKPOINTED, "--wait", "--retries", 3, code=1)
    resumed = f"--resume {jobterm.job(1)['run_dir']}/2.pt yes\n"
    assert [jobterm.log(1, "--attempt", n) for n in (1, 2, 3, 4)] == ["\n", "\n", resumed, resumed]
    jobterm("resume", 1, "--fresh", "--retries", 0)
    jobterm("wait", 1, code=1)
    assert (jobterm.job(1)["attempt"], jobterm.log(1)) == (5, "\n")


def test_auto_resume_follows_a_timeout_and_not_a_failure(jobterm, clock):
    jobterm.write(
        "train.sh", '[ "$1" = --resume ] && exit 5; touch $JOBTERM_RUN_DIR/a.pt up; sleep 600'
    )
    jobterm.launch(CHECKPOINTED, "--time", "1h", "--auto-resume", 4)
    until((jobterm.project / "up").exists)
    clock.advance(3600)
    jobterm("wait", 1, code=1)
    first, second = jobterm.json("show", 1)["attempts"]
    assert first["reason"].startswith("timeout")
    assert second["exit_code"] == 5


def test_resume_takes_other_resources(jobterm, gpus):
    jobterm.sh('echo {gpus} $K; [ "$CUDA_VISIBLE_DEVICES" = 0,1 ]', "--gpus", 1, "--wait", code=1)
    jobterm("resume", 1, "--gpus", 2, "--env", "K=V")
    jobterm("wait", 1)
    assert jobterm.log(1) == "2 V\n"
    assert "--rerun" in jobterm("resume", 1, code=1).stderr


def test_start_from_reruns_later_steps_in_order_but_never_a_running_one(jobterm):
    steps = "".join(f"[[job]]\ncommand = 'echo {n} >>trace'\n" for n in range(2))
    jobterm.launch(f"{steps}[[job]]\ncommand = '{blocked_on('go')}; echo 2 >>trace'")
    jobterm.reaches(3, "running")
    assert "still running" in jobterm("resume", "queue", "--start-from", 1, code=1).stderr
    jobterm.write("go")
    jobterm("wait", "queue")
    assert [job["id"] for job in jobterm.json("resume", "queue", "--start-from", 1)] == [2, 3]
    jobterm("wait", "queue")
    assert jobterm.read("trace").split() == ["0", "1", "2", "1", "2"]
