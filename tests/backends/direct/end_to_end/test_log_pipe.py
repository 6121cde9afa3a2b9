"""A job's output goes to its log through a pipe."""

from pathlib import Path

from tests.harness import blocked_on, until


def test_all_output_is_in_the_log_when_the_job_has_ended(jobterm):
    job = jobterm.job(jobterm.sh("seq 2000000 >/dev/stderr; echo last >/dev/stdout", "--wait"))
    lines = Path(job["log"]).read_text().splitlines()
    assert (len(lines), lines[0], lines[-1]) == (2000001, "1", "last")


def test_a_daemon_holds_up_no_job_and_goes_on_logging(jobterm):
    job = jobterm.sh(f"setsid sh -c 'touch up; {blocked_on('go')}; echo late' & {blocked_on('up')}")
    jobterm.reaches(job, "done")
    jobterm.write("go")
    until(lambda: jobterm.log(job) == "late\n")
    until(lambda: not jobterm.processes())


def test_what_a_job_prints_as_it_is_cancelled_is_kept(jobterm):
    job = jobterm.sh(f"trap 'seq 50000; exit' TERM; touch up; {blocked_on('never')}")
    until((jobterm.project / "up").exists)
    jobterm("cancel", job)
    assert Path(jobterm.reaches(job, "cancelled")["log"]).read_text().endswith("\n50000\n")
    until(lambda: not jobterm.processes())


def test_any_first_byte_reaches_the_log(jobterm):
    firsts = [0, 1, 9, 10, 32, 37, 45, 92, 127, 195, 255]
    axis = ",".join(f"x{each:02x}" for each in firsts)
    jobterm("run", "--sweep", f"b={axis}", "--wait", "--", "/usr/bin/printf", r"\{b}\xa9!")
    logs = [Path(job["log"]).read_bytes() for job in jobterm.jobs()]
    assert sorted(logs) == [bytes([each]) + b"\xa9!" for each in firsts]
