"""What holds for a frozen copy on any machine."""

import os
import shutil
import time
from pathlib import Path

import pytest

from jobterm.backends.project.freeze import fingerprint, freeze, locate
from jobterm.core.errors import ActionFailed, BadInput
from tests.backends.project.helpers import ODD_NAMES, commit_all, git, write
from tests.harness import until

IGNORING = {
    ".gitignore": "*.pt\n!keep.pt\n/build/\ncache/\n",
    "train.py": "code",
    "big.pt": "x",
    "keep.pt": "x",
    "build/a": "x",
    "lib/build/a": "x",
    "lib/cache/a": "x",
    "lib/.gitignore": "secret\n!wanted.pt\n",
    "lib/secret": "x",
    "lib/wanted.pt": "x",
    "secret": "x",
}
KEPT = set(IGNORING) - {"big.pt", "build/a", "lib/cache/a", "lib/secret"}


@pytest.mark.parametrize("repository", ["none", "committed", "uncommitted", "no git command"])
def test_ignored_files_stay_behind(here, project, repository, monkeypatch):
    write(project, IGNORING)
    (project / "empty").mkdir()
    if repository == "uncommitted":
        git(project, "init", "-q")
    elif repository != "none":
        commit_all(project)
    with monkeypatch.context() as patch:
        if repository == "no git command":
            patch.setenv("PATH", "/nonexistent")
        folder = here.freeze(project).folder
    assert here.files(folder) == KEPT
    assert os.path.isdir(f"{folder}/empty")


def test_follows_git_on_tracked_deleted_and_submodule_files(here, project, tmp_path):
    write(tmp_path / "library", {"lib.py": "x", ".gitignore": "*.o"})
    commit_all(tmp_path / "library")
    write(project, {".gitignore": "*.pt", "forced.pt": "x", "deleted.py": "x"})
    commit_all(project)
    git(project, "add", "-f", "forced.pt")
    git(project, "submodule", "add", "-q", str(tmp_path / "library"), "sub")
    write(project, {"sub/a.o": "x", "sub/new.py": "x"})
    (project / "deleted.py").unlink()
    assert here.files(here.freeze(project).folder) == {
        *(".gitignore", ".gitmodules", "forced.pt"),
        *("sub/.gitignore", "sub/lib.py", "sub/new.py"),
    }


def test_keeps_names_modes_and_symlinks(machine, project):
    names = [*ODD_NAMES, os.fsdecode(b"latin-\xe9"), "deep/er/run.sh"]
    write(project, dict.fromkeys(names, "x"))
    (project / "deep/er/run.sh").chmod(0o755)
    (project / "a b").chmod(0o444)
    (project / "link").symlink_to("deep/er")
    os.mkfifo(project / "fifo")
    folder = machine.freeze(project).folder
    assert machine.files(folder) == {*names, "link"}
    assert machine.sh(folder, "stat -c %a link/run.sh 'a b'; readlink link").split() == [
        *("755", "444", "deep/er")
    ]
    assert machine.sh(machine.root, "stat -c %a . snapshots").split() == ["700", "700"]


def test_neither_edits_nor_later_copies_nor_jobs_alter_a_copy(machine, project):
    write(project, {"a": "1", "same": "s", "gone": "g", "kind/x": "x", "other": "o"})
    first = machine.freeze(project)
    machine.sh(first.folder, "echo scribble >>same")
    shutil.rmtree(project / "kind")
    (project / "gone").unlink()
    (project / "other").unlink()
    write(project, {"a": "2", "kind": "now a file", "other/y": "y"})
    second = machine.freeze(project)
    assert machine.sh(first.folder, "cat a gone kind/x other") == "1gxo"
    assert machine.sh(second.folder, "cat a same kind") == "2snow a file"
    assert machine.files(second.folder) == {"a", "same", "kind", "other/y"}


def test_outputs_outlive_the_copy_and_inputs_are_linked(machine, project):
    write(project, {".gitignore": "data/\nwork/", "data/set/1.txt": "in", "exp/a.py": "x"})
    fields = {
        "inputs": ("data/",),
        "outputs": ("results", "results/deep", "exp/logs"),
        "output_files": ("report.md",),
        "folders": ("work/here", "."),
    }
    first = machine.freeze(project, **fields)
    job = "cd work/here; cd ../..; cat data/set/1.txt | tee results/deep/r exp/logs/l report.md"
    machine.sh(first.folder, f'{job}; rm -rf "$PWD"')
    second = machine.freeze(project, **fields)
    for folder in (second.folder, second.source_dir):
        assert machine.sh(folder, "cat results/deep/r exp/logs/l report.md") == "ininin"
    assert second.fingerprint == first.fingerprint


def test_code_in_an_output_folder_is_still_there(machine, project):
    write(project, {"tools/config.yaml": "tracked"})
    commit_all(project)
    write(project, {"tools/new.py": "new"})
    folder = machine.freeze(project, outputs=("tools",)).folder
    assert machine.sh(folder, "cat tools/config.yaml tools/new.py") == "trackednew"


def test_an_output_below_a_symlink_is_linked_at_the_symlink(here, project, tmp_path):
    (tmp_path / "scratch").mkdir()
    (project / "scratch").symlink_to(tmp_path / "scratch")
    here.sh(here.freeze(project, outputs=("scratch/out",)).folder, "echo ok >scratch/out/r")
    assert (tmp_path / "scratch/out/r").read_text() == "ok\n"


def test_a_relative_symlink_out_of_the_project_still_leads_there(here, project, tmp_path):
    write(tmp_path, {"datasets/x": "found"})
    (project / "datasets").symlink_to("../datasets")
    assert here.sh(here.freeze(project).folder, "cat datasets/x") == "found"


def test_own_folders_and_ssh_keys_are_not_copied(here, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    write(project, {"a": "x", "runs/1/log": "x", ".ssh/id_ed25519": "x"})
    here.root = str(project / "state")
    here.freeze(project)
    assert here.files(here.freeze(project, skip=(str(project / "runs"),)).folder) == {"a"}


def test_the_prediction_and_fingerprint_match_the_copy(machine, project):
    write(project, {"a": "1"})
    request = machine.request(project)
    frozen = freeze(machine.transport, request)
    predicted = locate(request, machine.transport.remote)
    assert frozen == predicted._replace(fingerprint=fingerprint(request))
    with pytest.raises(ActionFailed, match="already at"):
        freeze(machine.transport, request)


def test_the_fingerprint_follows_content_and_mode_but_not_time(here, project):
    write(project, {"a": "1"})
    request = here.request(project)
    first = fingerprint(request)
    os.utime(project / "a", (1, 1))
    assert fingerprint(request) == first
    (project / "a").chmod(0o755)
    second = fingerprint(request)
    write(project, {"a": "2"})
    os.utime(project / "a", (1, 1))
    assert len({first, second, fingerprint(request)}) == 3


def test_a_large_file_is_summed_again_only_once_it_is_written(here, project, tmp_path, monkeypatch):
    write(project, {"weights": bytes(1 << 20)})
    os.utime(project / "weights", (1, 1))
    monkeypatch.setattr("jobterm.core.clock.now", lambda: time.time() + 60)
    state = str(tmp_path / "state")
    first = here.freeze(project, state=state)
    with monkeypatch.context() as patch:
        patch.delattr(os, "pread")
        second = here.freeze(project, state=state)
    assert second.fingerprint == first.fingerprint
    here.sh(second.folder, "printf x 1<>weights")
    assert Path(first.folder, "weights").read_bytes() == bytes(1 << 20)

    before = (project / "weights").stat().st_ctime_ns
    write(project, {"weights": b"x" * (1 << 20)})
    until(
        lambda: (
            os.utime(project / "weights", (1, 1))
            or (project / "weights").stat().st_ctime_ns != before
        )
    )
    changed = here.freeze(project, state=state).fingerprint
    assert first.fingerprint != changed == fingerprint(here.request(project))


def test_past_the_limit_it_names_the_largest_and_copies_nothing(here, project):
    write(project, {"small": "x", "weights/model.pt": "x" * 4096, "data/set": "x" * 9000})
    with pytest.raises(BadInput, match=r"over 2 kB.*\n.*'weights/model.pt' \(4 kB\), 'small'"):
        here.freeze(project, limit=2048, inputs=("data",))
    assert not os.path.exists(here.root)


@pytest.mark.parametrize("path", ["../up", "/etc", ".", "", "a/../.."])
def test_paths_outside_the_project_are_refused(here, project, path):
    with pytest.raises(BadInput, match="not inside the project"):
        here.freeze(project, outputs=(path,))


def test_a_missing_input_is_refused(machine, project):
    with pytest.raises(BadInput, match="`inputs` names 'data'"):
        machine.freeze(project, inputs=("data",))


def test_an_interruption_leaves_no_copy(machine, project):
    def interrupt(done, total):
        raise KeyboardInterrupt

    write(project, {"a": "x", "b": "x"})
    with pytest.raises(KeyboardInterrupt):
        machine.freeze(project, interrupt)
    assert machine.sh(machine.root, "ls -A snapshots") == ""
