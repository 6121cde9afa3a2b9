"""Installing the package in `toy_scheduler/` where no other test sees it, and running Toy."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from tests.harness import FORKED_PATHS, ROOT, until

PACKAGE = ROOT / "tests/toy_scheduler"


def declare(folder, name, schedulers):
    """Write what an installer leaves in `folder` to say that a package adds these schedulers."""
    (record := folder / f"{name}-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    lines = (f"{scheduler} = {value}\n" for scheduler, value in schedulers.items())
    (record / "entry_points.txt").write_text("".join(["[jobterm.schedulers]\n", *lines]))


@cache
def installed():
    """Return a folder with the package as `pip install --target` leaves it, without a build."""
    folder = Path(tempfile.mkdtemp(prefix="toy-"))
    atexit.register(shutil.rmtree, folder)
    for name in ("jobterm_toy", "bin"):
        shutil.copytree(PACKAGE / name, folder / name)
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    declare(folder, "jobterm_toy", project["entry-points"]["jobterm.schedulers"])
    FORKED_PATHS.add(str(folder))
    return folder


def environment(socket, folder=None):
    """Return the variables with which jobterm finds the package, and Toy's client its server."""
    folder = folder or installed()
    path = os.pathsep.join([f"{folder}/bin", os.path.dirname(sys.executable), os.environ["PATH"]])
    return {"PYTHONPATH": str(folder), "PATH": path, "TOY_SOCKET": str(socket)}


@contextmanager
def serving(env, cpus=16, gpus=2):
    """Run the server. Its jobs are killed with it, and it remembers nothing afterwards."""
    argv = [sys.executable, "-m", "jobterm_toy.server", str(cpus), str(gpus)]
    own = {name: env[name] for name in ("PYTHONPATH", "PATH", "TOY_SOCKET")}
    with psutil.Popen(argv, env=own) as server:
        try:
            until(lambda: client(env, "list").returncode == 0, "Toy answers")
            yield
        finally:
            for process in (server, *server.children(recursive=True)):
                with suppress(psutil.Error):
                    process.kill()
    os.unlink(env["TOY_SOCKET"])


def client(env, *words, **options):
    return subprocess.run(["toy", *words], env=env, capture_output=True, text=True, **options)
