import json
import tracemalloc

from jobterm.core.job import Job
from jobterm.core.rows import row_of
from jobterm.core.store.rowcache import RowCache
from jobterm.core.store.table import Table

IDS = range(1, 1000)


def filled(folder, *states):
    cache = RowCache(str(folder))
    for state in states:
        cache.save((state, row_of(Job(id=job_id, state=state))) for job_id in IDS)
    [file] = folder.glob("rows-*/0")
    return cache, file


def states_in(cache, ids, stamp):
    return {key: row.state for key, row in cache.load(0, dict.fromkeys(ids, stamp)).items()}


def test_stale_rows_are_dropped_and_every_jobs_last_one_is_kept(tmp_path):
    cache, file = filled(tmp_path, *["queued", "running"] * 4, "done")
    size = file.stat().st_size
    assert states_in(cache, [5, 999], "done") == {5: "done", 999: "done"}
    assert file.stat().st_size < size / 8
    cache.save([("again", row_of(Job(id=999, state="queued")))])
    assert states_in(cache, IDS, "done") == dict.fromkeys(IDS, "done")
    assert (cache.last(998).state, cache.last(999).state, cache.last(0)) == ("done", "queued", None)


def test_a_row_is_found_by_its_signature_even_if_it_is_not_the_last(tmp_path):
    cache, _ = filled(tmp_path, "queued", "done")
    assert states_in(cache, [5], "queued") == {5: "queued"}
    assert states_in(cache, [5], "held") == {}


def test_rows_come_back_whole_and_hold_once_what_they_share(tmp_path):
    jobs = [Job(id=n, name="sweep", params={"n": str(n % 3)}, created=n // 7) for n in IDS]
    (cache := RowCache(str(tmp_path))).save(("now", row_of(job)) for job in jobs)
    rows = cache.load(0, dict.fromkeys(IDS, "now"))
    assert json.dumps([rows[job.id] for job in jobs]) == json.dumps(list(map(row_of, jobs)))
    assert rows[1].name is rows[2].name


def test_a_line_that_was_cut_anywhere_gives_no_wrong_row(tmp_path):
    rows = {n: row_of(Job(id=n, name=f"job{n}")) for n in (1, 2)}
    (cache := RowCache(str(tmp_path))).save(("now", row) for row in rows.values())
    [file] = tmp_path.glob("rows-*/0")
    whole = file.read_bytes()
    for length in range(len(whole)):
        file.write_bytes(whole[:length])
        assert cache.load(0, dict.fromkeys(rows, "now")) == {}


def test_reading_a_few_rows_does_not_hold_the_whole_file(tmp_path):
    cache = RowCache(str(tmp_path))
    for stamp in "abcdefg":
        cache.save((stamp, row_of(Job(id=n, note=f"{n:500}"))) for n in IDS)
    [file] = tmp_path.glob("rows-*/0")
    size = file.stat().st_size
    tracemalloc.start()
    try:
        assert len(states_in(cache, range(1, 9), "g")) == 8
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < size / 4


def test_a_slow_writers_change_is_read_once_while_it_lasts_and_again_after(context, monkeypatch):
    monkeypatch.setattr("jobterm.core.store.table._WRITER_PATIENCE", 0)
    store, table = context.store, Table(context.store)
    store.add([Job(id=store.reserve(1).start, batch_id=1)], {})
    table.refresh()
    store.update([1], lambda job: job._replace(note="new"))
    with store.locked():
        assert [table.refresh(), table.refresh()] == [{1}, set()]
        assert table.rows[1].note == "new"
    assert [table.refresh(), table.is_stale()] == [{1}, False]
