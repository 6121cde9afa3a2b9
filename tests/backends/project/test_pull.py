import hashlib
import os
import shutil
import time

import pytest

from jobterm.backends.project import download
from jobterm.backends.project.pull import pull
from jobterm.backends.transport.base import Result, Unreachable
from tests.backends.project.helpers import ODD_NAMES, write


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(download, "PIECE", 100_000)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "pulled"


def fetch(machine, target, on_progress=None):
    return pull(machine.transport, [(machine.root, str(target))], on_progress)


def test_fetches_only_what_changed_and_deletes_nothing(machine, target):
    made = "mkdir d; echo 1 >d/log; : >empty; head -c 250000 /dev/urandom >big; sha256sum big"
    checksum = machine.sh(machine.root, made)
    write(target, {"mine": "x"})
    assert fetch(machine, target)[:2] == (3, 250_002)
    assert hashlib.sha256((target / "big").read_bytes()).hexdigest() in checksum
    assert fetch(machine, target)[:2] == (0, 0)
    machine.sh(machine.root, "echo 2 >>d/log; rm empty")
    assert fetch(machine, target)[:3] == (1, 4, [])
    assert sorted(os.listdir(target)) == ["big", "d", "empty", "mine"]


def test_keeps_a_newer_file(machine, target):
    machine.sh(machine.root, "echo theirs >notes; touch -d '1 hour ago' notes")
    write(target, {"notes": "mine"})
    assert fetch(machine, target).kept_newer == [str(target / "notes")]
    assert (target / "notes").read_text() == "mine"


def test_odd_names_single_files_and_missing_sources(machine, project, target):
    write(project, dict.fromkeys(ODD_NAMES, "x"))
    (project / "a b").chmod(0o600)
    folder = machine.freeze(project).folder
    pairs = [(folder, f"{target}/all"), (f"{folder}/-rf", f"{target}/one"), ("nope", f"{target}/n")]
    assert pull(machine.transport, pairs).missing == ["nope"]
    assert sorted(os.listdir(target / "all")) == sorted(ODD_NAMES)
    assert (target / "all/a b").stat().st_mode & 0o777 == 0o600
    assert (target / "one").read_text() == "x"


def test_a_link_to_a_file_is_fetched_and_one_to_a_folder_is_not(machine, target):
    machine.sh(machine.root, "echo 9 >e9.pt; ln -s e9.pt last.pt; ln -s . loop; ln -s no dangling")
    fetch(machine, target)
    assert sorted(os.listdir(target)) == ["e9.pt", "last.pt"]
    assert not (target / "last.pt").is_symlink()


def test_symlinks_here_do_not_lead_it_out_of_the_target(here, target, tmp_path):
    here.sh(here.root, "mkdir d; echo x >d/a; echo x >b; echo x >fine")
    (tmp_path / "outside").mkdir()
    target.mkdir()
    (target / "d").symlink_to(tmp_path / "outside")
    (target / "b").symlink_to(tmp_path / "outside/b")
    pulled = fetch(here, target)
    assert (pulled.files, len(pulled.left_out)) == (1, 2)
    assert os.listdir(tmp_path / "outside") == []


def test_names_from_the_remote_do_not_lead_it_out_of_the_target(target, tmp_path):
    class Garbled:
        remote = "garbled"

        def run(self, script, **_):
            names = ["./../up", f"{tmp_path}/absolute", "./a/../../up"]
            records = ["0", "folder", *(f"644 1 1 {name}" for name in names)]
            return Result(0, "".join(f"{record}\0" for record in records).encode(), b"")

    pulled = pull(Garbled(), [("results", str(target))])
    assert (pulled.files, len(pulled.left_out)) == (0, 3)


@pytest.mark.parametrize(("change", "files"), [(">>", 1), (">", 0)])
def test_a_file_that_grows_is_fetched_and_one_saved_again_is_not(machine, target, change, files):
    machine.sh(machine.root, "head -c 250000 /dev/urandom >f; touch -d '1 hour ago' f")

    def meanwhile(done, total):
        if done == 100_000:
            machine.sh(machine.root, f"head -c 250000 /dev/urandom {change}f")

    pulled = fetch(machine, target, meanwhile)
    assert (pulled.files, len(pulled.left_out)) == (files, 1 - files)
    assert len(os.listdir(target)) == files


def test_a_cut_leaves_the_old_file_whole(there, relay, target):
    there.sh(there.root, "head -c 300000 /dev/urandom >model.pt")
    write(target, {"model.pt": "old"})
    os.utime(target / "model.pt", (1, 1))
    relay.cut_after(200_000, "down")
    with pytest.raises(Unreachable):
        fetch(there, target)
    assert [file.read_text() for file in target.iterdir()] == ["old"]


def put_first_on_path(tmp_path, monkeypatch, name, body):
    write(tmp_path / "bin", {name: f'#!/bin/sh\nreal="{shutil.which(name)}"\n{body}\n'})
    (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def test_an_edit_here_is_kept_though_the_remote_clock_is_ahead(here, target, tmp_path, monkeypatch):
    put_first_on_path(tmp_path, monkeypatch, "date", f"echo {int(time.time()) + 3600}")
    here.sh(here.root, "echo 1 | tee notes log; touch -d '50 minutes' notes log")
    fetch(here, target)
    write(target, {"notes": "mine"})
    here.sh(here.root, "echo 2 >>log; touch -d '55 minutes' log")
    assert fetch(here, target)[:3] == (1, 4, [str(target / "notes")])


def test_works_with_a_find_that_has_no_printf(here, target, tmp_path, monkeypatch):
    body = 'case "$*" in *" -printf "*) exit 1;; esac; exec "$real" "$@"'
    put_first_on_path(tmp_path, monkeypatch, "find", body)
    here.sh(here.root, "mkdir d; echo 1 >'d/a b'")
    assert fetch(here, target)[:2] == (1, 2)
    assert fetch(here, target)[:3] == (0, 0, [])
