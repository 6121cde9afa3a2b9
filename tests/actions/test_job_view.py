from jobterm.actions.view.job_view import JobView
from jobterm.core import transitions
from jobterm.core.job import Job


def add_batch(store, size, ended=None, **fields):
    ids = store.reserve(size)
    jobs = [Job(id=each, batch_id=ids[0], queue_order=each, **fields) for each in ids]
    if ended:
        jobs = [transitions.end_unstarted(job, "failed", "no", ended) for job in jobs]
    store.add(jobs, {})
    return ids


def test_old_history_is_let_go_but_not_what_a_live_job_needs(context):
    store = context.store
    needed, old, recent = (add_batch(store, size, at) for size, at in ((1, 1), (150, 2), (30, 3)))
    waiting = add_batch(store, 1, after_ids=(needed[0],))
    view = JobView(context)
    view.load_history()
    view.limit_history(20)
    view.refresh()
    assert sorted(map(int, view.rows)) == [*needed, *recent, *waiting]
    assert view.rows[str(waiting[0])].state == "held"

    store.update([old[0]], transitions.requeue)
    view.refresh()
    assert {str(each) for each in old} <= view.rows.keys()
