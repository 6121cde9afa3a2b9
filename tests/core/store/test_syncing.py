"""Speed is never bought with durability: a command that succeeds has put its change on the disk."""

import os

import pytest

from jobterm.cli.main import main
from jobterm.core.store import disk


@pytest.fixture
def synced(monkeypatch):
    """What each file or folder held when it was last synced, by inode."""
    seen, fsync, sync_filesystem = {}, os.fsync, disk._sync_filesystem

    def one(descriptor):
        fsync(descriptor)
        seen[os.fstat(descriptor).st_ino] = content(descriptor)

    def everything(path):
        done = sync_filesystem(path)
        for each in paths_under(os.environ["JOBTERM_HOME"]) if done else ():
            seen[os.stat(each).st_ino] = content(each)
        return done

    monkeypatch.setattr(os, "fsync", one)
    monkeypatch.setattr(disk, "_sync_filesystem", everything)
    return seen


def content(path):
    try:
        return {entry.name: entry.inode() for entry in os.scandir(path)}
    except NotADirectoryError:
        return os.stat(path).st_size, os.stat(path).st_mtime_ns


def paths_under(folder):
    for parent, _, files in os.walk(folder):
        yield parent
        yield from (f"{parent}/{name}" for name in files if "/machines/" not in parent)


def test_every_job_file_and_its_folders_are_synced_when_a_command_returns(context, synced):
    jobs = f"{context.store.home}/jobs"
    assert main(["hold", "--all"]) == 0
    for command in (
        "run -- true",
        "run --sweep n=1..40 -- echo {n}",
        "hold 1",
        "hold 2-41",
        "release 2",
        "move 5 --top",
        "edit 6 --name other",
        "cancel 7-41",
        "resume 7",
    ):
        assert main(command.split()) == 0
        paths = list(paths_under(jobs))
        unsynced = [path for path in paths if synced.get(os.stat(path).st_ino) != content(path)]
        assert unsynced == [], command
    assert sum(path.endswith(".toml") for path in paths) == 41
