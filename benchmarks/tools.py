"""Installing jobterm's wheel and the peers, outside the repository. Peers are kept between runs."""

import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "726c624"  # 1.0


class Missing(Exception):
    """Something that a benchmark needs cannot be had on this machine."""


def _run(*argv):
    env = {k: value for k, value in os.environ.items() if not k.startswith("PYTHON")}
    try:
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
    except OSError as error:
        raise Missing(f"{argv[0]}: {error.strerror}") from None
    if done.returncode:
        last = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        raise Missing(f"{Path(argv[0]).name} failed: {last}")
    return done.stdout


def _venv(folder):
    if not (folder / "bin/pip").exists():
        _run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def _pip_version(scripts, name):
    code = f"from importlib.metadata import version; print(version({name!r}))"
    return _run(scripts / "python", "-c", code).strip()


class Tools:
    """Each property is a program's path. It raises Missing if that cannot be installed."""

    def __init__(self):
        self._folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._folder /= "jobterm-benchmarks"
        self.versions = {}

    @cached_property
    def jobterm(self):
        scripts, wheels = _venv(self._folder / "jobterm"), self._folder / "wheel"
        shutil.rmtree(wheels, ignore_errors=True)
        _run(scripts / "pip", "wheel", "--no-deps", "--wheel-dir", wheels, ROOT)
        [wheel] = wheels.glob("*.whl")
        _run(scripts / "pip", "uninstall", "--yes", "jobterm")
        _run(scripts / "pip", "install", wheel)
        self.versions["jobterm"] = _pip_version(scripts, "jobterm")
        self.versions["Textual"] = _pip_version(scripts, "textual")
        return scripts / "jobterm"

    @cached_property
    def released(self):
        """The jobterm of an earlier commit."""
        scripts = _venv(self._folder / RELEASE)
        if not (scripts / "jobterm").exists():
            _run(scripts / "pip", "install", f"git+{ROOT.as_uri()}@{RELEASE}")
        return scripts / "jobterm"

    @property
    def python(self):
        """The one that has the wheel."""
        return self.jobterm.with_name("python")

    @cached_property
    def pueue(self):
        prefix = self._folder / "pueue"
        path = Path(shutil.which("pueue") or prefix / "bin/pueue")
        if not path.exists():
            _run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "pueue")
        self.versions["pueue"] = _run(path, "--version").split()[-1]
        return path

    @cached_property
    def task_spooler(self):
        """Unpacked, not installed, so that it needs no root."""
        folder = self._folder / "task-spooler"
        path = Path(shutil.which("tsp") or folder / "usr/bin/tsp")
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            unpack = 'cd "$0" && apt-get download task-spooler && dpkg-deb -x *.deb .'
            _run("sh", "-c", unpack, folder)
        self.versions["task-spooler"] = _run(path, "-V").split()[2].lstrip("v")
        return path

    @cached_property
    def lazyslurm(self):
        # The distribution called `lazyslurm` is another program, which has no SSH.
        return self._from_pypi("lazyslurm-py", "lazyslurm", "LazySlurm")

    @cached_property
    def turm(self):
        return self._from_pypi("turm", "turm", "turm")

    @cached_property
    def submitit(self):
        return self._library("submitit")

    @cached_property
    def hyperqueue(self):
        return self._library("hyperqueue")

    def _library(self, name):
        """A folder for PYTHONPATH."""
        folder = self._folder / name
        if not folder.exists():
            _run(sys.executable, "-m", "pip", "install", "--target", folder, name)
        self.versions[name] = next(folder.glob(f"{name}-*")).stem.partition("-")[2]
        return folder

    def _from_pypi(self, distribution, command, title):
        scripts = _venv(self._folder / command)
        if not (scripts / command).exists():
            _run(scripts / "pip", "install", distribution)
        self.versions[title] = _pip_version(scripts, distribution)
        return scripts / command
