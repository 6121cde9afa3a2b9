import csv
import io

import pytest

QUEUE = """
    [params]
    api_key = "hunter2"
    tag = "=SUM(A1)"

    [[job]]
    name = "train"
    command = "echo loss=9; echo loss={lr}{seed} acc: 9{seed}%; [ {lr}{seed} != 0.23 ]"
    sweep = { lr = [0.1, 0.2], seed = "1..3" }
"""


def test_parameters_against_metrics_in_each_format(jobterm):
    jobterm.launch(QUEUE, "--wait", code=1)
    lines = [line.split() for line in jobterm("results", "train").stdout.splitlines()]
    assert lines[0] == ["id", "name", "state", "api_key", "tag", "lr", "seed", "loss", "acc"]
    assert lines[2] == ["2", "train", "done", "***", "=SUM(A1)", "0.1", "2", "0.12", "92"]
    assert jobterm.json("results", 6)[0]["metrics"] == {"loss": 0.23, "acc": 93}

    table = list(csv.DictReader(io.StringIO(jobterm("results", "train", "--csv").stdout)))
    assert (len(table), table[0]["tag"], table[0]["loss"]) == (6, "'=SUM(A1)", "0.11")

    grouped = jobterm("results", "train", "--group-by", "lr")
    assert "0.12 ± 0.01" in grouped.stdout and "92 ± 1" in grouped.stdout
    assert "over seed" in grouped.stderr and "leaves out 1 of 6" in grouped.stderr
    _, second = jobterm.json("results", "train", "--group-by", "lr")
    assert (second["params"], second["ids"]) == ({"lr": "0.2"}, [4, 5])
    assert second["metrics"]["acc"] == pytest.approx({"mean": 91.5, "std": 0.5**0.5, "n": 2})
    header = jobterm("results", "train", "--group-by", "lr,tag", "--csv").stdout.splitlines()[0]
    assert header == "name,lr,tag,n,loss_mean,loss_std,acc_mean,acc_std"

    assert "Did you mean 'seed'" in jobterm("results", 1, "--group-by", "sed", code=2).stderr
    assert "keep one" in jobterm("results", 1, "--csv", "--json", code=2).stderr


def test_a_skipped_point_stands_for_the_job_that_made_its_result(jobterm):
    queue = """
        [[job]]
        name = "train"
        command = "echo loss={seed} | tee {seed}.txt"
        sweep = { seed = "1..2" }
        creates = "{seed}.txt"
    """
    jobterm.launch(queue, "--wait")
    jobterm.launch(queue, "--sweep", "seed=1..3", "--wait")
    found = [(job["id"], job["metrics"]["loss"]) for job in jobterm.json("results", "train")]
    assert found == [(1, 1), (2, 2), (5, 3)]
