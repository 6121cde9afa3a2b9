"""Finding a job's processes through /proc, and through psutil as on macOS."""

import os
import subprocess

import psutil
import pytest

from jobterm.backends.base import Control
from jobterm.backends.direct import processes
from jobterm.backends.environment import TOKEN_VARIABLE
from jobterm.core.job import Attempt, Job
from jobterm.core.transitions import new_token
from tests.harness import until

SCRIPT = f"""
({TOKEN_VARIABLE}=$0 setsid sleep 600 & echo $!)
(env -i /bin/sleep 600 & echo $!)
read -r _"""


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_child_is_found_though_it_left_the_session_or_its_environment(has_proc, monkeypatch):
    monkeypatch.setattr(processes, "_HAS_PROC", has_proc)
    token, pipes = new_token(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", SCRIPT, token], start_new_session=True, **pipes) as script:
        children = sorted(int(script.stdout.readline()) for _ in range(2))
        try:
            until(lambda: processes.descendants(token, script.pid) == children)
            assert processes.is_script(script.pid, token)
            assert not processes.is_script(os.getpid(), token)
        finally:
            processes.send(children, "KILL")
        until(lambda: not processes.descendants(token, script.pid))
    assert not processes.is_script(script.pid, token)


def test_many_jobs_are_stopped_and_observed_with_one_scan_each(context, tmp_path, monkeypatch):
    scans = []
    monkeypatch.setattr(processes, "_HAS_PROC", True)
    monkeypatch.setattr(processes, "_living_from_proc", lambda: scans.append(1) or [])
    attempts = [Attempt(token=new_token(), stop="cancel") for _ in range(20)]
    jobs = [Job(id=n, run_dir=str(tmp_path), attempts=(one,)) for n, one in enumerate(attempts, 1)]
    context.local_backend().control(jobs, Control("cancel"))
    context.local_backend().observe(jobs)
    assert len(scans) == 2


def test_parents_come_first_though_pids_have_wrapped_round(monkeypatch):
    script, family = 30_000, {7: 32_000, 8: 7, 31_000: 30_000, 32_000: 31_000}
    living = [processes.Process(pid, parent, script) for pid, parent in family.items()]
    monkeypatch.setattr(processes, "_HAS_PROC", True)
    monkeypatch.setattr(processes, "_living_from_proc", lambda: living)
    assert processes.descendants(new_token(), script) == [31_000, 32_000, 7, 8]


@pytest.mark.parametrize("call", ["status", "environ", "cmdline"])
def test_psutils_system_error_on_macos_is_a_process_that_has_ended(call, monkeypatch):
    def ending(process):
        raise SystemError("returned a result with an exception set")

    monkeypatch.setattr(processes, "_HAS_PROC", False)
    monkeypatch.setattr(psutil.Process, call, ending)
    assert processes.descendants(token := new_token(), None) == []
    assert not processes.is_script(os.getpid(), token)
