import tracemalloc

from jobterm.core.job import Job
from jobterm.core.rows import row_of
from jobterm.core.store.rowcache import RowCache

IDS = range(1, 1000)


def filled(folder, *states):
    cache = RowCache(str(folder))
    for state in states:
        cache.save((state, row_of(Job(id=job_id, state=state))) for job_id in IDS)
    [file] = folder.glob("rows-*/0")
    return cache, file


def states_in(cache, ids):
    return {job_id: row.state for job_id, (_, row) in cache.load(0, ids).items()}


def test_stale_lines_are_dropped_and_every_jobs_last_one_is_kept(tmp_path):
    cache, file = filled(tmp_path, "queued", "running", "done")
    assert states_in(cache, [5, 999]) == {5: "done", 999: "done"}
    assert len(file.read_bytes().splitlines()) <= len(IDS) + 1
    cache.save([("again", row_of(Job(id=999, state="queued")))])
    assert states_in(cache, IDS) == {**dict.fromkeys(IDS, "done"), 999: "queued"}


def test_reading_a_few_rows_does_not_hold_the_whole_file(tmp_path):
    cache, file = filled(tmp_path, "queued", *["running", "paused"] * 4, "done")
    size = file.stat().st_size
    tracemalloc.start()
    try:
        assert len(states_in(cache, range(1, 9))) == 8
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 4
