"""Python functions on Slurm: jobterm over SSH, and submitit on the login node, as it must be."""

import shutil

from benchmarks.cases.cluster import Login
from benchmarks.lab import PROGRAMS
from benchmarks.report import Line

_WIDTH = 16
_PROGRAM = PROGRAMS / "many_calls.py"


def functions(lab):
    """1,000 calls of a function on Slurm"""
    count, login = lab.size(1000), Login(lab)
    python = login.cluster.same_python()
    home = login.cluster.files / login.account.home.lstrip("/")
    shutil.copytree(lab.tools.submitit, home / "lib")
    shutil.copy(_PROGRAM, home)
    peer = f"PYTHONPATH=$PWD/lib {python} {_PROGRAM.name} submitit {count} {_WIDTH}"
    theirs = _times(login.room().run("ssh", "cluster", peer))

    def ours(*more):
        argv = (lab.tools.python, _PROGRAM, "jobterm", count, _WIDTH, python, *more)
        room = login.jobterm().room
        (room.path / "project").mkdir()
        return _times(room.run("sh", "-c", 'cd project && exec "$@"', "sh", *argv))

    handed_over, back = ours()
    work = f"{count:,} calls on Slurm"
    yield Line(f"{work}: handing over", "s", handed_over, "submitit", theirs[0], 1)
    yield Line(f"{work}: all results back", "s", back, "submitit", theirs[1], 1)
    yield Line(f"{work}: all results back, packed", "s", ours("pack")[1], "submitit", theirs[1], 1)


def _times(printed):
    return [float(word) for word in printed.split()]
