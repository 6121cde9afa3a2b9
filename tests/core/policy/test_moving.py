from jobterm.core.graph import in_queue_order
from jobterm.core.policy.moving import new_orders
from tests.core.policy.rows import rows


def test_a_gap_can_be_moved_into_any_number_of_times():
    queue = list(rows({}, {}, {}, {}).values())
    for _ in range(200):
        wanted = [queue[0], queue[-1], *queue[1:-1]]
        orders = new_orders(wanted, wanted[1:2], next_id=5)
        queue = in_queue_order(
            row._replace(queue_order=orders.get(row.id, row.queue_order)) for row in queue
        )
        assert [row.id for row in queue] == [row.id for row in wanted]
        assert queue[-1].queue_order < 5
