"""Sending and fetching with a remote's sh and tools all from BusyBox."""

import os
import shutil
import subprocess

import pytest

from jobterm.backends.project import download, upload
from jobterm.backends.project.pull import pull
from jobterm.backends.transport.base import Result
from jobterm.backends.transport.wire import BOOT, Exchange
from tests.backends.project.helpers import ODD_NAMES, Machine, write


class Busybox:
    remote = "small"

    def __init__(self, home):
        self._shell, self._env = home / "bin/sh", {"HOME": home, "PATH": home / "bin"}
        (home / "bin").mkdir(parents=True)
        subprocess.run([shutil.which("busybox"), "--install", "-s", home / "bin"], check=True)

    def run(self, script, *, data=b"", timeout=60) -> Result:
        exchange, argv = Exchange(script, data), [self._shell, "-c", BOOT]
        done = subprocess.run(argv, input=exchange.request, env=self._env, capture_output=True)
        return exchange.result(done.stdout, done.stderr)


@pytest.fixture
def small(tmp_path, monkeypatch):
    for module in (upload, download):
        monkeypatch.setattr(module, "PIECE", 50_000)
    return Machine(Busybox(tmp_path / "home"), str(tmp_path / "home/it's here"))


def test_a_project_goes_there_and_back(small, project, tmp_path):
    files = {name: name.encode() for name in ODD_NAMES} | {"data/large": os.urandom(120_000)}
    files["weights"] = os.urandom(60_000)
    write(project, files | {"gone": "soon"})
    small.freeze(project, inputs=("data",))
    (project / "gone").unlink()
    sent = []
    copy = small.freeze(project, lambda done, total: sent.append(total), inputs=("data",))
    assert not any(sent)

    back = tmp_path / "back"
    pairs = [(copy.folder, str(back)), (f"{copy.folder}/data", str(back / "data"))]
    assert pull(small.transport, pairs).left_out == []
    found = {str(p.relative_to(back)): p.read_bytes() for p in back.rglob("*") if p.is_file()}
    assert found == files
    assert pull(small.transport, pairs).files == 0
