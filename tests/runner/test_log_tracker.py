"""What a user sees of the logs of jobs on this machine."""

import os
import re
import time
from pathlib import Path

from jobterm.actions.view.job_view import JobView
from tests.harness import blocked_on, until

STAY = blocked_on("end")
FAILURES = {
    "python -c 'import no_such_thing'": "no_such_thing",
    "no-such-command": "no-such-command",
    "python -c 'bytearray(1 << 60)'": "memory",
    "echo x > /dev/full": "disk",
    "kill -SEGV $$": "SEGV",
    "python train.py": "KeyError: 'lr'",
}


def shown(jobterm, ref, field):
    """The job, once the field has something in it."""
    return until(lambda: (job := jobterm.job(ref))[field] and job, lambda: jobterm.job(ref))


def test_progress_and_metrics_from_the_log_a_pattern_or_a_watched_file(jobterm):
    stale = jobterm.write("stale.log", "Epoch 9/9 | loss 0.1\n")
    os.utime(stale, (0, 0))
    jobterm.launch(rf"""
        order = "any"
        [[job]]
        command = "echo 'Epoch 50/200 | loss 0.25 | acc 91%'; {STAY}; echo 'Epoch 200/200 loss=0.1'"
        [[job]]
        command = "echo 'Epoch 1/2 loss=5'; echo 'chunk 3 of 4, score is 7'; {STAY}"
        progress = 'chunk (\d+) of (\d+)'
        metrics = 'score is (?P<score>\S+)'
        [[job]]
        command = "echo 'step 10/100 loss=2.5' > own.log; {STAY}"
        watch = ["stale.log", "own.log"]
    """)
    seen = [shown(jobterm, ref, "metrics") for ref in (1, 2, 3)]
    assert [(job["progress"], job["metrics"]) for job in seen] == [
        (0.25, {"loss": 0.25, "acc": 91}),
        (0.75, {"score": 7}),
        (0.1, {"loss": 2.5}),
    ]
    listing = jobterm("ls").stdout
    assert "25% 50/200" in listing and "loss=0.25 acc=91" in listing
    assert "Epoch 50/200" in jobterm("wait", 1, "--timeout", "0.1s", code=124).stderr
    jobterm.write("end")
    jobterm("wait", "last")
    ended = jobterm.jobs()
    assert (ended[0]["progress"], ended[0]["metrics"]) == (1, {"loss": 0.1, "acc": 91})
    assert [job["metrics"] for job in ended[1:]] == [{"score": 7}, {"loss": 2.5}]


def test_finish_times_and_the_warnings_of_a_time_limit_and_nan(jobterm):
    bar = " 10%|#         | 10/100 [20:00<3:00:00, 120.00s/it, loss=nan]"
    jobterm.launch(f"""
        [[job]]
        command = "printf '\\\\r%s' '{bar}'; {STAY}"
        sweep = {{ seed = "1..2" }}
        max_parallel = 1
        time = "2h"
    """)
    job = shown(jobterm, 1, "warnings")
    assert 10_000 < job["remaining"] <= 10_800 and job["metrics"] == {"loss": None}
    assert job["warnings"][0] == "loss is NaN" and "hit its time limit" in job["warnings"][1]
    before, listing, after = time.time(), jobterm("ls"), time.time()
    assert "! loss is NaN" in listing.stdout and re.search(r"2h\d\dm left", listing.stdout)
    # Each of the two is cut off after two hours.
    moments = range(int(before) - 120, int(after) + 60, 30)
    ends = {time.strftime("%H:%M.", time.localtime(each + 4 * 3600)) for each in moments}
    assert "should be done by" in listing.stderr and listing.stderr.split()[-1] in ends
    assert jobterm.states() == ["running", "queued"]


def test_a_silent_log_and_an_idle_gpu_are_warned_of(jobterm, gpus, clock, context):
    gpus.install("24564 20 0 Idle card", "24564 20 90 Busy card")
    for number in (0, 1):
        jobterm.sh(f"echo begun; {STAY}", "--gpu-ids", number)
    log = Path(jobterm.reaches(1, "running")["log"])
    view = JobView(context)

    def rows():
        view.refresh()
        return view.rows["1"], view.rows["2"]

    until(lambda: all(row.last_line == "begun" for row in rows()))
    for line in ("one", "two"):
        with log.open("a") as file:
            print(line, file=file)
        assert (rows()[0].last_line, rows()[0].warnings) == (line, ())
    skipped = []

    def warned_a_while_later():
        skipped.append(90)
        clock.advance(90)
        jobterm("gpus")  # the stand-in driver is loaded only by another process
        return len(rows()[0].warnings) == 2

    until(warned_a_while_later, lambda: [row.warnings for row in rows()])
    idle, busy = rows()
    assert sum(skipped) >= 540 and busy.warnings == ()
    assert "log silent" in idle.warnings[0] and "GPU has been idle" in idle.warnings[1]
    assert jobterm.states() == ["running", "running"]


def test_each_failure_has_its_reason(jobterm, clock):
    jobterm.write("train.py", "import json\ndef main():\n  json.loads('{}', object_hook=get)\n")
    with (jobterm.project / "train.py").open("a") as file:
        file.write("def get(table):\n  return table['lr']\nmain()\n")
    steps = "".join(f'[[job]]\ncommand = "{command}"\n' for command in FAILURES)
    jobterm.launch(f'order = "any"\n{steps}[[job]]\ncommand = "sleep 600"\ntime = "1h"')
    jobterm.reaches(len(FAILURES) + 1, "running")
    clock.advance(3600)
    jobterm("wait", "last", code=1)
    for job, cause in zip(jobterm.jobs(), [*FAILURES.values(), "time"], strict=True):
        assert job["state"] == "failed" and cause in job["reason"], job
    details = jobterm("show", 6).stdout
    assert "in get" in details and "decoder.py" not in details


def test_a_job_waits_for_another_run_to_finish_and_shows_how_far_it_is(jobterm):
    log = jobterm.write("other.log", "Epoch 3/10 | loss 0.5\n")
    jobterm.sh("true", "--wait-for", "log=other.log,finished=true")
    until(lambda: "other.log to finish (at 3/10" in jobterm.job(1)["reason"])
    with log.open("a") as file:
        print("Epoch 9/10 | loss 0.2", file=file, flush=True)
        until(lambda: "at 9/10" in jobterm.job(1)["reason"])
        print("Epoch 10/10 | loss 0.1", file=file)
    jobterm.reaches(1, "done")
