"""Scenarios of how a job ends, and what follows."""

from tests.backends.conformance.bench import scenario
from tests.harness import until


@scenario("""
    order = "any"
    [defaults]
    retries = 1
    [[job]]
    command = "echo try {attempt}; [ {attempt} = 2 ]"
    [[job]]
    command = "exit 85"
""")
def a_failure_is_retried_so_many_times(run):
    jobs = run.reach("done", "failed")
    assert [(job["attempt"], job["exit_code"]) for job in jobs] == [(2, 0), (2, 85)]
    assert (run.log(0, "--attempt", 1), run.log(0)) == ("try 1\n", "try 2\n")


@scenario("""
    [[job]]
    command = "trap 'exit 0' TERM; sleep 100 & wait"
    time = "2s"
""")
def a_job_past_its_time_has_failed_whatever_it_exits_with(run):
    assert "timeout" in run.reach("failed")[0]["reason"]


@scenario("""
    [[job]]
    command = ["sh", "-c", '''
        [ $# = 0 ] || { echo "$1 $(cat "$2") $RESUMED"; exit; }
        trap 'echo saved >"$JOBTERM_RUN_DIR/a.pt"; exit 1' USR1; sleep 100 & wait''', "sh"]
    time = "25s"
    warn = { signal = "USR1", before = "10s" }
    auto_resume = 1
    checkpoint = "{run_dir}/*.pt"
    resume_args = ["--resume", "{checkpoint}"]
    resume_env = { RESUMED = "yes" }
""")
def a_warned_job_resumes_from_its_checkpoint(run):
    assert run.done()[0]["attempt"] == 2
    assert run.log() == "--resume saved yes\n"
    assert "timeout" in run.attempts()[0]["reason"]


# Slurm can signal a child before its parent, so the job must not end merely because `sleep` has.
@scenario("""
    [[job]]
    command = "trap 'echo saving; exit 0' TERM; echo up; while :; do sleep 1 & wait; done"
    retries = 3
    [[job]]
    command = "echo never"
    [[job]]
    command = "echo next"
""")
def a_cancelled_job_is_not_retried_and_the_batch_goes_on(run):
    run.says(0, "up")
    run.jobterm("cancel", run.ids[1])
    run.reach("running", "cancelled", "queued")
    run.jobterm("cancel", run.ids[0])
    jobs = run.reach("cancelled", "cancelled", "done")
    assert (jobs[0]["attempt"], jobs[1]["started"]) == (1, None)
    assert "saving" in run.log(0)


@scenario("""
    [[job]]
    command = '''exec python3 -c "
import time
try: print('up'); time.sleep(900)
except KeyboardInterrupt: print('interrupted')"'''
""")
def a_job_is_paused_and_cancelled_with_a_chosen_signal(run):
    run.says(0, "up")
    run.reach("running")
    run.jobterm("pause", run.name)
    run.reach("paused")
    run.jobterm("unpause", run.name)
    run.reach("running")
    run.jobterm("cancel", run.name, "--signal", "INT")
    run.reach("cancelled")
    assert "interrupted" in run.log()


@scenario("""
    order = "any"
    [[job]]
    command = "echo {seed} >made/{seed}.txt"
    sweep = { seed = [1, 2] }
    creates = "made/{seed}.txt"
    [[job]]
    command = "true"
    creates = "made/never.txt"
""")
def a_result_is_required_and_not_made_twice(run):
    assert "made/never.txt" in run.reach("done", "done", "failed")[2]["reason"]
    again = run.jobterm.ids("launch", f"{run.name}.toml", "--only", 0)
    assert run.jobterm.states(*again) == ["skipped"] * 3


@scenario("""
    order = "any"
    [[job]]
    command = 'echo half >made/torn.txt; [ -n "$MENDED" ]'
    creates = "made/torn.txt"
    [[job]]
    command = '[ -z "$MENDED" ] || { mkdir -p kept/empty; echo whole >kept/empty/model; }'
    outputs = ["kept/empty"]
    creates = "kept/empty"
    snapshot = true
""")
def only_a_successful_jobs_work_counts_as_done(run):
    def launch(*flags):
        run.ids = run.jobterm.ids("launch", f"{run.name}.toml", *flags)

    assert "did not create kept/empty" in run.reach("failed", "failed")[1]["reason"]
    launch("--env", "MENDED=1")
    run.done()
    launch("--rerun", "--only", 1)
    assert "did not create kept/empty" in run.reach("skipped", "failed")[1]["reason"]
    launch()
    assert run.jobterm.states(*run.ids) == ["skipped"] * 2


def _is_made_again(run):
    run.ids = run.jobterm.ids("launch", f"{run.name}.toml", "--env", "MENDED=1")
    run.done()
    assert run.jobterm.states(*run.jobterm.ids("launch", f"{run.name}.toml")) == ["skipped"]


@scenario("""
    [[job]]
    command = '''echo half >made/cut.txt; [ -z "$MENDED" ] || exit 0
        trap 'echo more >>made/cut.txt; exit 0' TERM; echo up; while :; do sleep 1 & wait; done'''
    creates = "made/cut.txt"
""")
def what_a_cancelled_job_wrote_is_made_again(run):
    run.says(0, "up")
    run.jobterm("cancel", run.name)
    run.reach("cancelled")
    _is_made_again(run)


_RANKS = """
    [[job]]
    command = '''if [ {node_rank} = 0 ]; then echo 1 >made/ranks.txt
        else sleep 3; [ -n "$MENDED" ]; fi'''
    creates = "made/ranks.txt"
"""


@scenario(_RANKS.replace("ranks.txt", "nodes.txt") + "nodes = 2")
def a_result_needs_every_node_to_succeed(run):
    run.reach("failed")
    _is_made_again(run)


@scenario(_RANKS + 'hosts = ["cluster", "second"]')
def a_result_needs_every_host_to_succeed(run):
    run.reach("failed")
    _is_made_again(run)


@scenario("""
    [[job]]
    command = "echo made >made/served.txt; sleep 600 & echo trained"
    creates = "made/served.txt"
    time = "15s"
    auto_resume = 2
""")
def what_a_finished_job_leaves_running_does_not_make_it_run_again(run):
    assert run.done()[0]["attempt"] == 1


@scenario("""
    [[job]]
    command = "echo one; echo two >/dev/stderr; echo three >/dev/stdout; echo four"
""")
def writing_to_dev_stderr_does_not_cut_the_log(run):
    run.done()
    assert run.log() == "one\ntwo\nthree\nfour\n"


@scenario("""
    order = "any"
    [defaults]
    command = ["sh", "-c", '''
        echo "from ${1##*/}"
        case $JOBTERM_ATTEMPT in 1 | 3) touch "$JOBTERM_RUN_DIR/$JOBTERM_ATTEMPT.pt" ;; esac
        exit 1''', "sh"]
    retries = 0
    [[job]]
    checkpoint = "{run_dir}/*.pt"
    resume_args = ["{checkpoint}"]
    [[job]]
    resume_args = ["1.pt"]
""")
def no_retry_loads_a_checkpoint_that_a_fresh_start_rejected(run):
    run.reach("failed", "failed")
    run.jobterm("resume", run.name, "--fresh", "--retries", 2, "--same-code")
    assert [job["attempt"] for job in run.reach("failed", "failed")] == [4, 4]
    logs = [[run.log(job, "--attempt", n).split()[1:] for n in (2, 3, 4)] for job in (0, 1)]
    assert logs == [[[], [], ["3.pt"]], [[], [], []]]


@scenario("""
    [[job]]
    command = "echo 'at 3 of 4, score is 0.5'; exit 1"
    progress = 'at (\\d+) of (\\d+)'
    metrics = ['score is (?P<score>[\\d.]+)']
    goal = "min score"
    metrics_from = "none"
    fail_if = "score>1"
    notify = "echo {event} >>notified"
    tags = ["paper"]
""")
def a_log_is_read_and_a_failure_is_told(run):
    (job,) = run.reach("failed")
    assert (job["progress"], job["metrics"]) == (0.75, {"score": 0.5})
    assert job["tags"] == ["paper"] and job["best"]["value"] == 0.5
    until(lambda: sorted(run.jobterm.read("notified").split()) == ["end", "failure"])


@scenario("""
    [[job]]
    command = "true"
    discard_under = "1h"
""")
def a_short_run_leaves_no_folder(run):
    (job,) = run.done()
    until(lambda: run.shell(f"[ -e '{job['run_dir']}' ] || echo gone"))


@scenario("""
    [[job]]
    script = "own.script"
    env = { WORD = "it's \\"$(Process)\\"" }
""")
def each_task_of_a_script_is_a_job(run):
    assert [job["exit_code"] for job in run.reach("done", "failed", "done")] == [0, 1, 0]
    assert run.log(2) == """2 it's "$(Process)"\n"""
