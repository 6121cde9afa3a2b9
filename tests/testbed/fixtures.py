"""A pytest plugin: the `cluster`, `relay` and `remote_folder` fixtures."""

import fcntl
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import uuid
from collections import Counter
from pathlib import Path

import pytest

from tests.testbed.relay import Relay

SCRIPT = str(Path(__file__).with_name("cluster"))
HOSTS = ("cluster", "cluster-neighbour", "cluster-tcsh", "cluster-2fa", "cluster-jump")
TWO_FACTOR_CODE = "246810"

# As pytest was started, whatever a test has since done to PATH or HOME.
_ENVIRONMENT = dict(os.environ)
_left_out = Counter()


class Cluster:
    """The running test bed: Slurm, HTCondor and sshd."""

    def __init__(self):
        self.suite = _ENVIRONMENT.get("TESTBED_SUITE", "trixie")
        self.has_condor = self.suite == "trixie"
        home = Path(_ENVIRONMENT.get("TESTBED_HOME", "/var/tmp/jobterm-testbed"))
        home.mkdir(parents=True, exist_ok=True)
        with open(home / f"{self.suite}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.ssh_config = _output([SCRIPT, "up"], timeout=900).strip()
        self.files = home / self.suite / "root"
        self.key = str(home / self.suite / "key")
        address, self.host_key = (home / self.suite / "known_hosts").read_text().split(maxsplit=1)
        self.host_key = self.host_key.strip()
        self.port = int(address.rpartition(":")[2])

    def run(self, script, host="cluster", check=True):
        """The stdout of an sh script, run through plain ssh and none of jobterm's code."""
        argv = ["ssh", "-F", self.ssh_config, "-oBatchMode=yes", host, "sh"]
        framed = f"echo BEGIN-OUTPUT; sh -c {shlex.quote(script)} </dev/null"
        return _output(argv, framed, check=check).partition("BEGIN-OUTPUT\n")[2]

    def root(self, *argv, check=True):
        """The stdout of a command run as root inside the bed."""
        return _output([SCRIPT, "root", *argv], check=check)

    def same_python(self):
        """The path in the bed of a copy of this Python, with its standard library alone."""
        inside = f"opt/python-{platform.python_version()}"
        prefix, library = self.files / inside, Path(sysconfig.get_path("stdlib"))
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / "bin/python3").exists():
                unwanted = shutil.ignore_patterns("test", "site-packages", "config-*")
                shutil.copytree(
                    library, prefix / "lib" / library.name, ignore=unwanted, dirs_exist_ok=True
                )
                for shared in library.parent.glob("libpython3.*.so.*"):
                    shutil.copy(shared, self.files / "usr/lib")
                (prefix / "bin").mkdir(exist_ok=True)
                shutil.copy(sys.executable, prefix / "bin/python3")
        return f"/{inside}/bin/python3"


def _output(argv, stdin="", check=True, timeout=120):
    done = subprocess.run(
        argv,
        input=stdin,
        capture_output=True,
        errors="surrogateescape",
        env=_ENVIRONMENT,
        timeout=timeout,
    )
    assert not check or done.returncode == 0, f"{argv} {stdin}: {done.returncode}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="session")
def cluster():
    """Left running afterwards: other test processes may be using it."""
    return Cluster()


@pytest.fixture
def relay(cluster, tmp_path_factory):
    relay = Relay(cluster, tmp_path_factory.mktemp("relay"))
    yield relay
    relay.close()


@pytest.fixture
def remote_folder(cluster):
    """A path of this test's own, not yet made, in the home of the host `cluster`."""
    path = f"/home/student/test-{uuid.uuid4().hex[:12]}"
    yield path
    cluster.root("rm", "-rf", path, check=False)


def _obstacles():
    """By mark, why its tests cannot run here."""
    found = {}
    if not os.path.exists("/etc/debian_version") or os.geteuid() != 0:
        found["cluster"] = "the test bed needs root on Debian"
    if not (shutil.which("apptainer") or shutil.which("micromamba")):
        found["apptainer"] = "the container tests need Apptainer, or micromamba to install it"
    return found


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:  # before -m looks at the marks
        if "cluster" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.cluster)
    result = yield
    if marks := _obstacles():
        needy = [item for item in items if any(map(item.get_closest_marker, marks))]
        items[:] = [item for item in items if item not in needy]
        config.hook.pytest_deselected(items=needy)
        _left_out.update(item.nodeid.partition("::")[0] for item in needy)
        if hasattr(config, "workeroutput"):
            config.workeroutput["left_out"] = dict(_left_out)
    return result


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under xdist only the workers collect, and each finds the same tests."""
    for file, count in getattr(node, "workeroutput", {}).get("left_out", {}).items():
        _left_out[file] = count


def pytest_sessionfinish(session):
    if _left_out and _ENVIRONMENT.get("CI", "").lower() in ("true", "1"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    if _left_out:
        files = ", ".join(f"{file} ({count})" for file, count in sorted(_left_out.items()))
        terminalreporter.write_line(
            f"Left out {_left_out.total()} tests, as {' and '.join(_obstacles().values())}."
            f" In CI that is a failure. They are in: {files}",
            yellow=True,
        )
