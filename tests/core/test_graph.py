import ast
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import jobterm.core
from jobterm.core.graph import Edges, Graph
from jobterm.core.job import LIVE, SUCCEEDED, UNSUCCESSFUL
from jobterm.core.policy.order import Order
from jobterm.core.sending import followers
from tests.core.policy.rows import rows

TURN = {"in_sequence": True}


def sequence(*jobs):
    return [row.id for row in Graph(rows(*(TURN | job for job in jobs))).sequence(1)]


def test_each_key_makes_its_kind_of_edge():
    last = {"after_steps": (0,), "after_ids": (2,), "behind_ids": (3,), "stop_on_failure": True}
    graph = Graph(rows({}, {}, {}, last))
    assert graph.edges(graph.jobs[4]) == Edges([1, 2], [3], [1, 2, 3], [])


def test_a_sequence_goes_by_queue_order_and_a_stop_by_step_number():
    stop = TURN | {"stop_on_failure": True}
    graph = Graph(rows(stop, stop, stop | {"queue_order": 0}))
    assert graph.edges(graph.jobs[3]) == Edges([], [], [1, 2], [1, 2])
    assert graph.edges(graph.jobs[1]) == Edges([], [3], [], [3, 2])


def test_a_step_that_has_begun_keeps_the_turn():
    assert sequence({}, {"step": 1, "state": "running"}, {"step": 1}) == [2, 3, 1]


def test_only_the_point_that_needs_a_later_step_yields():
    assert sequence({"step": 0, "after_ids": (3,)}, {"step": 0}, {}) == [2, 3, 1]


def test_a_sweep_after_a_sweep_is_asked_about_once():
    first, second = {"step": 0}, {"step": 1, "after_steps": (0,)}
    graph = Graph(rows(*[first] * 1000, *[second] * 1000))
    assert [len(graph.edges(alike[0]).succeed) for alike in graph.alike] == [0, 1000]


def test_a_step_moved_before_one_that_it_needs_is_not_followed_by_that():
    there = TURN | {"backend": "slurm", "submit_attempted": True}
    table = rows(there, there | {"after_steps": (0,), "queue_order": 0})
    assert followers([table[2]], table.values()) == []
    assert followers([table[1]], table.values()) == [table[2]]


@st.composite
def queues(draw):
    """Two batches in any state and queue order, whose `after` makes no circle."""
    jobs = []
    for _ in range(2):
        batch = {"batch_id": len(jobs) + 1, "in_sequence": draw(st.booleans())}
        batch["stop_on_failure"] = draw(st.booleans())
        for step in range(draw(st.integers(1, 4))):
            steps = tuple(draw(st.sets(st.sampled_from(range(step)), max_size=2))) if step else ()
            for _ in range(draw(st.integers(1, 2))):
                own = range(batch["batch_id"], len(jobs) + 1)
                ids = draw(st.sets(st.sampled_from(own), max_size=1)) if own else ()
                outside = (1,) if batch["batch_id"] > 1 and draw(st.booleans()) else ()
                states = ("queued", "queued", "queued", "done", "failed", "cancelled")
                job = {"step": step, "after_steps": steps, "after_ids": tuple(ids)}
                job |= {"state": draw(st.sampled_from(states)), "behind_ids": outside}
                jobs.append(batch | job | {"queue_order": draw(st.integers(0, 9))})
    return rows(*jobs)


def may_start(edges, table, stuck):
    """What a scheduler makes of the edges that it was given."""
    return (
        all(table[each].state in SUCCEEDED for each in edges.succeed)
        and all(table[each].state not in LIVE or each in stuck for each in edges.end)
        and all(table[each].state != "failed" for each in edges.not_fail)
    )


@settings(deadline=None, max_examples=50)
@given(queues())
def test_the_edges_start_what_the_plan_starts(table):
    order, graph = Order(table), Graph(table)
    assert graph.stuck.keys() == order.stuck.keys()
    for row in order.waiting:
        assert may_start(graph.edges(row), table, graph.stuck) == (not order.obstacle(row))


@settings(deadline=None, max_examples=50)
@given(queues())
def test_edges_that_are_given_once_see_every_job_through_that_is_not_stuck(table):
    graph = Graph(table)
    left = {job.id: graph.edges(alike[0]) for alike in graph.alike for job in alike}
    assert left == {job.id: graph.edges(job) for job in graph.waiting}
    table = dict(table)
    while due := [each for each, edges in left.items() if may_start(edges, table, graph.stuck)]:
        assert not any(set(left[each].apart).intersection(due) for each in due)
        table[due[0]] = table[due[0]]._replace(state="done")
        del left[due[0]]
    assert left.keys() == graph.stuck.keys()
    assert all(table[each.failure].state in UNSUCCESSFUL for each in graph.stuck.values())


@settings(deadline=None, max_examples=50)
@given(queues())
def test_the_walks_mirror_each_other(table):
    graph = Graph({key: row._replace(state="queued") for key, row in table.items()})
    below = graph.downstream([1], graph.waiting, lambda edges: edges.succeed)
    above = {key for key in table if 1 in graph.upstream([key], graph.needed)}
    assert {row.id for row in below} == above - {1}


def test_only_the_graph_interprets_the_keys_of_order():
    keys = {"after_steps", "in_sequence", "stop_on_failure", "behind_ids"}
    top = Path(jobterm.core.__file__).resolve().parent.parent
    readers = {
        str(path.relative_to(top))
        for folder in ("core", "backends", "runner", "actions", "cli", "tui")
        for path in (top / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if getattr(node, "attr", None) in keys
        or (isinstance(node, ast.Constant) and node.value in keys)
    }
    setting = {"core/files/changes.py", "core/files/drafts.py", "core/files/steps.py"}
    storing_and_showing = {"core/rows.py", "actions/export.py", "cli/verbs/show.py"}
    assert readers - setting - storing_and_showing == {"core/graph.py"}
