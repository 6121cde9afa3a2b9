from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, plan
from tests.core.policy.rows import MACHINE, rows

FACTS = Facts("here", {"": MACHINE})


def started(order):
    return [start.id for start in plan(order, FACTS).starts]


def test_like_jobs_of_other_batches_share_a_reason_but_not_a_limit():
    singles = Order(rows(*({"batch_id": n} for n in range(1, 6))))
    assert [len(alike) for alike in singles.alike] == [5]
    assert plan(singles, FACTS).reasons == dict.fromkeys((3, 4, 5), "needs a CPU; 0 of 2 free")

    limited = ({"batch_id": first, "step": 0, "max_parallel": 1} for first in (1, 1, 3, 3))
    assert started(Order(rows(*limited))) == [1, 3]


def test_the_last_order_is_built_on_only_while_the_same_jobs_wait():
    table = rows({"state": "running"}, {"after_ids": (1,)}, {}, {})
    first = Order(table)
    table[1] = table[1]._replace(state="failed")
    second = Order(table, last=first)
    assert second.waiting is first.waiting
    assert (list(second.stuck), started(second)) == ([2], [3, 4])

    table[4] = table[4]._replace(queue_order=0)
    assert started(Order(table, last=second)) == [4, 3]
