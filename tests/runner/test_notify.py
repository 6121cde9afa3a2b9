import json
import os
import signal

import pytest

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


def test_a_stalled_hook_holds_up_no_other_and_no_change_of_the_config(jobterm, webhook):
    jobterm.configure(local="cpus = 1")
    jobterm.sh("true", "--notify", f"{webhook.url}/stalled")
    until(lambda: webhook.asked)
    jobterm.sh("true", "--notify", webhook.url)
    until(lambda: webhook.told)
    jobs = [jobterm.sh(blocked_on("go")) for _ in range(2)]
    jobterm.reaches(jobs[0], "running")
    jobterm.configure(local="cpus = 2")
    jobterm.reaches(jobs[1], "running")
    assert len(webhook.told) == 1 and "notify" not in jobterm("ls").stderr  # it is still stalled
    webhook.go_on.set()
    until(lambda: len(webhook.told) == 2)


def test_a_busy_webhook_is_tried_again_when_it_asks(jobterm, webhook):
    webhook.refusals += [(429, {"Retry-After": "2"})]
    jobterm.sh("false", "--notify", webhook.url)
    at_rest(jobterm)
    assert [each["event"] for each in webhook.told] == ["failure", "end"]
    assert webhook.asked[1][1] - webhook.asked[0][1] >= 2
    assert "notify" not in jobterm("ls").stderr


@pytest.mark.parametrize(("code", "path"), [(301, "/new"), (308, "/new"), (302, "/old/")])
def test_a_webhook_that_has_moved_gets_the_post(jobterm, webhook, code, path):
    webhook.refusals += [(code, {"Location": path})]
    jobterm.sh("true", "--notify", f"{webhook.url}/old")
    at_rest(jobterm)
    assert [asked for asked, _ in webhook.asked] == ["/old", path]
    assert [each["event"] for each in webhook.told] == ["end"]


def test_a_burst_of_failures_is_folded_and_none_is_left_out(jobterm, webhook):
    ids = jobterm.ids("run", "--notify", webhook.url, "--sweep", "n=1..200", "--", "false", "{n}")
    at_rest(jobterm)
    *failures, end = webhook.told
    assert len(webhook.told) <= 12 and end["text"].endswith("has ended: 200 failed")
    assert sorted(each["id"] for post in failures for each in post["notices"]) == ids
    biggest = max(failures, key=lambda post: len(post["notices"]))
    assert biggest["text"].startswith(f"jobterm: {len(biggest['notices'])} jobs failed: ")


def test_what_a_log_says_pings_nobody(jobterm, webhook):
    said = "<!channel> & @everyone [a](b)"
    jobterm.write("fail.py", f"raise ValueError({said!r})")
    jobterm.sh("python fail.py", "--notify", webhook.url)
    at_rest(jobterm)
    post = webhook.told[0]
    assert "&lt;!channel&gt; &amp; @\u200beveryone [a](b)" in post["text"]
    assert "\\<!channel> & @\u200beveryone \\[a](b)" in post["content"]
    assert said in post["reason"] and post["allowed_mentions"] == {"parse": []}
