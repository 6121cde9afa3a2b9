import threading

from jobterm.core.policy.order import Order
from jobterm.runner.pollers import Pollers
from jobterm.runner.wait_for import ConditionWatches
from jobterm.runner.wakeup import Wakeup
from tests.core.policy.rows import rows
from tests.harness import until


def test_a_site_whose_watcher_has_just_left_gets_another_at_once(context):
    """With none, the runner would find nothing to do, and leave the new job unsent."""
    running = {"state": "running", "backend": "slurm", "machine": context.machine_id}
    pollers, others = (
        Pollers(context, ConditionWatches(context), Wakeup()),
        set(threading.enumerate()),
    )

    def let_them_leave():
        pollers.follow(Order({}))
        until(lambda: set(threading.enumerate()) <= others)

    pollers.follow(Order(rows(running)))
    let_them_leave()
    pollers.follow(Order(rows(running)))
    assert pollers.busy

    let_them_leave()
    pollers.follow(Order({}))
    assert not pollers.busy
