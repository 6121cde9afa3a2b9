"""A huge log costs no more than its tail."""

import os
import subprocess

import psutil

from tests.harness import blocked_on, until

MOST_MEMORY = 45 << 20  # less than the long line
BAR = "#" * 80


def peak_memory(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


def memory_of(jobterm, *args):
    """Through a small process, since a child's peak starts out as its parent's."""
    meter = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=1)"
        "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    argv = ["python", "-c", meter, "python", "-m", "jobterm", *map(str, args)]
    return int(subprocess.check_output(argv, env=jobterm.env)) << 10


def test_a_10_gb_log_and_a_50_mb_line(jobterm):
    fail = f"{blocked_on('end')}; echo; python -c '1/0'"
    jobterm.sh(f"truncate -s 10G 1.log; echo; echo Epoch 3/4 loss=0.5; {fail}", "--log", "1.log")
    bars = rf"yes 'step 1/4 {BAR} loss=0.7' | head -c 50000000 | tr '\n' '\r'"
    jobterm.sh(rf"{bars}; printf '\rstep 3/4 loss=0.5\r'; {fail}", "--log", "2.log")
    jobterm.sh(rf"head -c 50000000 /dev/zero | tr '\0' x; {fail}", "--log", "3.log")
    until(lambda: [job["progress"] for job in jobterm.jobs("1-2")] == [0.75, 0.75], jobterm.jobs)
    waiter = jobterm.sh("true", "--wait-for", "log=1.log,matches=^ZeroDivision")
    until(lambda: "at 3/4" in jobterm.job(waiter)["reason"])
    for args in (["ls"], ["results", "1-3"], ["logs", "1-3", "-n", 1]):
        assert memory_of(jobterm, *args) < MOST_MEMORY, args

    jobterm.sh(blocked_on("never"))  # keeps the runner there to be measured
    jobterm.write("end")
    jobterm.reaches(waiter, "done")
    jobterm("wait", "1-3", code=1)
    assert all("ZeroDivisionError" in job["reason"] for job in jobterm.jobs("1-3"))
    assert memory_of(jobterm, "show", 1) < MOST_MEMORY
    assert peak_memory(jobterm.runner()) < MOST_MEMORY
    assert psutil.Process(jobterm.runner()).io_counters().read_chars < 5 << 30
    for number in (1, 2, 3):
        os.unlink(jobterm.project / f"{number}.log")


def test_a_new_line_of_a_huge_log_is_matched_without_reading_up_to_it(jobterm):
    with (jobterm.project / "other.log").open("ab", buffering=0) as log:
        log.truncate(10 << 30)
        log.write(b"\nEpoch 1/4\nTraining")
        jobterm.sh("true", "--wait-for", "log=other.log,matches=Training complete")
        until(lambda: "at 1/4" in jobterm.job(1)["reason"])
        log.write(b" complete\n")
        jobterm.reaches(1, "done")
        log.truncate(0)
