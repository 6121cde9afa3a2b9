from jobterm.actions.view.job_view import Board
from jobterm.core import transitions
from jobterm.core.job import Job


def add_batch(store, size, ended=None, **fields):
    ids = store.reserve(size)
    jobs = [Job(id=each, batch_id=ids[0], rank=each, **fields) for each in ids]
    if ended:
        jobs = [transitions.end_unstarted(job, "failed", "no", ended) for job in jobs]
    store.add(jobs, {})
    return ids


def test_old_history_is_let_go_but_not_what_a_live_job_needs(context):
    store = context.store
    needed, old, recent = (add_batch(store, size, at) for size, at in ((1, 1), (150, 2), (30, 3)))
    waiting = add_batch(store, 1, after_ids=(needed[0],))
    board = Board(context)
    board.load_history()
    board.limit_history(20)
    board.refresh()
    assert sorted(map(int, board.rows)) == [*needed, *recent, *waiting]
    assert board.rows[str(waiting[0])].state == "held"

    store.update([old[0]], transitions.requeue)
    board.refresh()
    assert {str(each) for each in old} <= board.rows.keys()
