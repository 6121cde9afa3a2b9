"""Finding a job's processes through /proc, and through psutil as on macOS."""

import os
import subprocess

import pytest

from jobterm.backends.direct import processes
from jobterm.backends.environment import TOKEN_VARIABLE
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
