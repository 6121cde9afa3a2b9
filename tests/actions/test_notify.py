import json
import os
import signal

from tests.harness import blocked_on, until

HOSTILE = """$(touch made) `touch made`; touch made ' " ; touch made \\ {run_dir} \x1b[31m"""
HOOK = (
    """printf '%s\\n' {message} "{message}" '{message}' "$JOBTERM_MESSAGE" >> said; """
    "{ cat; echo; } >> told"
)


def at_rest(jobterm):
    until(lambda: not jobterm.processes(), jobterm.processes)


def test_each_hook_hears_once_of_a_failure_and_of_the_end(jobterm, webhook):
    jobterm.write("fail.py", f"raise ValueError({HOSTILE + ' token=hush'!r})")
    queue = f"""
        [defaults]
        command = "python fail.py"
        [[job]]
        notify = {json.dumps(HOOK)}
        retries = 1
        [[job]]
        notify = "{webhook.url}/hook"
        [[job]]
        command = "{blocked_on("end")}"
    """
    jobterm.write("speech.toml", queue)
    assert jobterm("launch", "speech.toml").stderr == "3 queued\n"
    until(lambda: webhook.told and jobterm.read("told").endswith("\n"))
    os.kill(jobterm.runner(), signal.SIGKILL)
    jobterm.write("end")
    at_rest(jobterm)
    jobterm("ls")
    at_rest(jobterm)

    told = [json.loads(line) for line in jobterm.read("told").splitlines()]
    for job_id, (failure, end) in enumerate((told, webhook.told), 1):
        assert (failure["event"], failure["id"], end["event"]) == ("failure", job_id, "end")
        assert "$(touch made) `touch made`" in failure["reason"] and "hush" not in str(failure)
        assert end["text"] == "jobterm: speech has ended: 2 failed, 1 done"
    assert jobterm.read("said").splitlines() == [each["text"] for each in told for _ in range(4)]
    assert not (jobterm.project / "made").exists()

    jobterm.write("fail.py")
    jobterm("resume", "speech")
    at_rest(jobterm)
    assert [(each["event"], each["succeeded"]) for each in webhook.told[2:]] == [("end", True)]


def test_a_batch_that_is_stuck_behind_a_failure_has_ended(jobterm, webhook):
    steps = '[[job]]\nname = "a"\ncommand = "false"\n[[job]]\ncommand = "true"\nafter = "a"'
    jobterm.launch(steps, "--notify", webhook.url)
    at_rest(jobterm)
    assert [each["event"] for each in webhook.told] == ["failure", "end"]
    assert webhook.told[1]["text"].endswith("1 failed, 1 held")


def test_a_failing_hook_is_reported_and_harms_no_job(jobterm, webhook):
    for hook in ("echo no mail server >&2; exit 3", f"{webhook.url}/broken/hush"):
        jobterm.sh("true", "--notify", hook)
    at_rest(jobterm)
    said = jobterm("ls").stderr
    assert "job 1" in said and "exit code 3. no mail server" in said
    assert "job 2" in said and "500" in said and "hush" not in said
    assert jobterm.states() == ["done", "done"] and len(webhook.told) == 1
