"""No test can cut the power, so this checks the order of calls that surviving a cut rests on."""

import os

from jobterm.core.job import Attempt, Job
from jobterm.core.store.store import Store
from jobterm.core.transitions import hold


def test_data_is_synced_before_its_rename_and_its_folder_before_the_call_returns(
    tmp_path, monkeypatch
):
    synced, unsynced_folders, renamed = set(), set(), []

    def fsync(descriptor, real=os.fsync):
        real(descriptor)
        synced.add(os.fstat(descriptor).st_ino)
        unsynced_folders.discard(os.fstat(descriptor).st_ino)

    def rename(source, target, real=os.replace):
        if os.path.basename(target) != "changes":  # only a hint, and rebuilt
            inside = [each.path for each in os.scandir(source)] if os.path.isdir(source) else []
            assert {os.stat(path).st_ino for path in (source, *inside)} <= synced, source
            unsynced_folders.add(os.stat(os.path.dirname(target)).st_ino)
            renamed.append(os.path.basename(target))
        real(source, target)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(os, "replace", rename)
    monkeypatch.setattr(os, "rename", rename)
    store = Store(str(tmp_path))
    jobs = [Job(id=each, batch_id=1, attempts=(Attempt(token="t"),)) for each in (1, 2)]
    for call, *arguments in ((store.reserve, 2), (store.add, jobs, {}), (store.update, [2], hold)):
        synced.clear()
        call(*arguments)
        assert not unsynced_folders
    assert {"next-id", "1-2", "2.toml"} <= set(renamed)
