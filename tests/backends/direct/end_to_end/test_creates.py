"""Only a successful job's work counts as done."""

import pytest

from tests.harness import blocked_on, until

FILE = ("--creates", "r.json")


def outcome_of(jobterm, code, *flags):
    return jobterm.reaches(jobterm.sh(code, *flags))["state"]


@pytest.mark.parametrize("ending", ["crash", "cancel", "timeout", "killed"])
def test_a_torn_result_is_made_again_even_after_clean(jobterm, clock, ending):
    rest = "exit 1" if ending == "crash" else blocked_on("never")
    limit = ("--time", "1h") if ending == "timeout" else ()
    torn = jobterm.sh(f"trap 'exit 0' TERM; printf '{{' >r.json; {rest}", *FILE, *limit)
    until(lambda: jobterm.read("r.json"))
    if ending == "cancel":
        jobterm("cancel", torn)
    elif ending == "timeout":
        clock.advance(3600)
    elif ending == "killed":
        jobterm.kill_all()
    assert jobterm.reaches(torn)["state"] != "done"
    jobterm("clean", torn, "--yes")
    assert jobterm.read("r.json") == "{"
    said = jobterm("run", *FILE, "--wait", "--shell", "--", "echo whole >r.json").stderr
    assert "has not succeeded, so run again: r.json" in said
    assert jobterm.read("r.json") == "whole\n"
    assert outcome_of(jobterm, "false", *FILE) == "skipped"


def test_what_a_child_writes_after_a_crash_is_no_result(jobterm):
    child = f"trap 'echo late >r.json; exit' TERM; touch up; {blocked_on('never')}"
    assert outcome_of(jobterm, f"({child}) & {blocked_on('up')}; exit 1", *FILE) == "failed"
    assert jobterm.read("r.json") == "late\n"
    assert outcome_of(jobterm, "echo whole >r.json", *FILE) == "done"


def test_a_file_put_there_by_hand_counts_even_in_place_of_a_torn_one(jobterm):
    assert outcome_of(jobterm, "printf '{' >r.json; exit 1", *FILE) == "failed"
    jobterm.write("r.json", "{}")
    assert outcome_of(jobterm, "false", *FILE) == "skipped"


def test_a_folder_is_unfinished_while_it_holds_what_a_failed_job_wrote(jobterm):
    flags = ("--creates", "out")
    assert outcome_of(jobterm, "mkdir out; echo half >out/a; exit 1", *flags) == "failed"
    jobterm.write("out/notes.txt", "mine")
    assert outcome_of(jobterm, "true", *flags) == "failed"
    assert outcome_of(jobterm, "echo whole >out/a", *flags) == "done"
    assert outcome_of(jobterm, "false", *flags) == "skipped"


def test_a_jobs_own_log_is_no_result(jobterm):
    flags = ("--creates", "out", "--log", "out/log")
    assert outcome_of(jobterm, "echo nothing", *flags) == "failed"
    assert outcome_of(jobterm, "echo 1 >out/logits", *flags) == "done"
    assert outcome_of(jobterm, "echo 1", "--creates", "a.txt", "--log", "a.txt") == "done"


def test_an_old_file_vouches_for_no_rerun_and_survives_it(jobterm):
    jobterm.write("r.json", "old")
    jobterm.write("q.toml", "[[job]]\ncommand = 'true'\ncreates = 'r.json'")
    said = jobterm("launch", "q.toml", "--rerun", "--wait", code=1).stderr
    assert "--rerun will overwrite r.json" in said
    assert "from before it ran" in jobterm.job(1)["reason"]
    assert jobterm.read("r.json") == "old"
    assert outcome_of(jobterm, "false", *FILE) == "skipped"


def test_an_earlier_attempts_work_counts_only_for_a_job_that_goes_on_from_it(jobterm):
    code = "[ {attempt} = 2 ] || { echo best >{id}.pt; exit 1; }"
    flags = ("--creates", "{id}.pt", "--retries", 1)
    assert outcome_of(jobterm, code, *flags) == "failed"
    assert outcome_of(jobterm, code, *flags, "--checkpoint", "{id}.pt") == "done"


def test_a_finished_job_names_what_it_left_running_and_is_done_at_its_limit(jobterm, clock):
    code = "sleep 600 & echo trained >>r.json"
    job = jobterm.sh(code, *FILE, "--time", "1h", "--auto-resume", 2)
    jobterm.waits_because(job, "its command has ended, but sleep (pid")
    clock.advance(3600)
    ended = jobterm.reaches(job, "done")
    assert "stopped at the time limit" in ended["reason"]
    assert jobterm.read("r.json") == "trained\n"
    until(lambda: not jobterm.processes())


def test_a_sweep_whose_points_share_checkpoints_is_warned_of(jobterm):
    def said(pattern):
        flags = ("--sweep", "seed=1,2", "--checkpoint", pattern, "--dry-run")
        return jobterm("run", *flags, "--", "true").stderr

    assert "may resume from the other's: put {seed} in it" in said("ckpt/*.pt")
    assert "other's" not in said("ckpt/{seed}/*.pt") + said("{run_dir}/*.pt")


def test_a_command_may_make_the_folder_of_its_result_with_a_plain_mkdir(jobterm):
    job = jobterm.sh("mkdir out && touch out/r.json", "--creates", "out/r.json", "--wait")
    assert jobterm.job(job)["state"] == "done"
