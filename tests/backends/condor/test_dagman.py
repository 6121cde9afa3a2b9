from jobterm.backends.registry import failure_reader
from jobterm.core.job import Site
from jobterm.core.logs.failure import explain_failure


def explained(log):
    return explain_failure(log.encode(), 1, failure_reader(Site("pool", "condor")))


def _dagman(*lines):
    end = "**** condor_scheduniv_exec.14.0 (condor_DAGMAN) pid 85883 EXITING WITH STATUS 1"
    return "".join(f"12/31/26 07:35:43 {line}\n" for line in (*lines, end))


def _node(name, error):
    return (
        f"      Node Name: {name}",
        "           Noop: false",
        "    Node Status: STATUS_ERROR    ",
        f"          Error: {error}",
    )


def test_a_dag_names_the_nodes_that_failed_in_its_last_run():
    first = _dagman(*_node("A", "Job proc (3.0.0) failed with status 3"))
    again = _dagman(*_node("B", "PRE Script failed with status 1"), *_node("C", "Job proc"))
    broken = _dagman("ERROR: job Z not found!", "ERROR: /home/u/a.dag (line 3): Unknown Job Z")
    assert explained(first) == "node A: exit code 3 in condor:3.0"
    assert explained(first + again) == "nodes B, C; B: PRE Script failed with status 1"
    assert explained(again + broken) == "DAGMan: a.dag (line 3): Unknown Job Z"
