"""`debug` on remotes, on a real terminal."""

import pytest

from tests.cli.terminal import Terminal
from tests.cli.test_debug import BUSY, CRASH
from tests.runner.sweeps.conftest import on_backend

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize("backend", ["direct", "slurm", "condor"])
def test_a_crash_opens_the_debugger_where_the_job_ran(request, jobterm, backend):
    on_backend(request, jobterm, backend).write("train.py", CRASH)
    flags = ("--setup", "export MODE=fast", "--set", "lr=0.1", "--hold")
    jobterm.sh("python3 train.py {lr} {id} | cat; exit 3", *flags)
    jobterm.write("train.py", "print('edited')")
    with Terminal(jobterm, "debug", 1) as terminal:
        terminal.answer("(Pdb)", "p answer + 1000, os.environ['MODE'], sys.argv[1:]")
        terminal.shows("(1042, 'fast', ['0.1', '2'])")
        terminal.type("q\n")
        assert terminal.exit_code() == 3
    assert jobterm.reaches(2)["name"] == "debug-1" and jobterm.states() == ["held", "failed"]


def test_a_profile_comes_home(slurm):
    slurm.write("busy.py", BUSY)
    slurm("run", "--hold", "--", "python3", "busy.py")
    assert "crunch (busy.py:1)" in slurm("debug", 1, "--profile").stdout
    slurm("run", "--hold", "--tasks", 2, "--", "python3", "busy.py")
    assert "Add --local" in slurm("debug", 3, code=2).stderr
