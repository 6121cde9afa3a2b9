import csv
import io
from pathlib import Path

import pytest

from tests.harness import blocked_on, until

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


@pytest.mark.parametrize("lines", [1500, 40_000])
def test_the_last_value_is_found_behind_any_number_of_other_lines(jobterm, lines):
    chatter = f"yes 'writing one more shard of the predictions to the disk' | head -n {lines}"
    jobterm.sh(f"echo val_acc=0.1; {blocked_on('go')}; echo val_acc=0.95; {chatter}")
    until(
        lambda: (
            "val_acc" in "".join(map(Path.read_text, jobterm.home.glob("cache/log-summaries/*")))
        )
    )
    jobterm.write("go")
    assert jobterm.reaches(1)["metrics"] in ({"val_acc": 0.95}, {})
    assert jobterm.json("results", 1)[0]["metrics"] == {"val_acc": 0.95}
    assert jobterm.job(1)["metrics"] == {"val_acc": 0.95}


@pytest.mark.parametrize("backend", ["direct", "slurm", "condor"])
def test_the_last_value_is_found_far_back_in_a_remote_log(jobterm, cluster, remote_folder, backend):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"')
    code = "echo val_acc=0.1; echo val_acc=0.95; yes 'one more shard' | head -n 40000"
    jobterm.sh(code, "--remote=cluster", f"--backend={backend}", "--wait")
    assert jobterm.json("results", 1)[0]["metrics"] == {"val_acc": 0.95}


def test_masking_changes_no_grouping(jobterm):
    sweeps = ["cls_token=true,false", "sort_key=length", "hf_token=hf_first,hf_second"]
    jobterm("run", "--wait", *(f"--sweep={each}" for each in sweeps), "--", "echo", "loss=1")
    groups = jobterm.json("results", "1-4", "--group-by", "cls_token,sort_key")
    assert [(each["params"], each["ids"]) for each in groups] == [
        ({"cls_token": "true", "sort_key": "length"}, [1, 2]),
        ({"cls_token": "false", "sort_key": "length"}, [3, 4]),
    ]
    groups = jobterm.json("results", "1-4", "--group-by", "hf_token")
    assert [(each["params"], each["ids"]) for each in groups] == [
        ({"hf_token": "***"}, [1, 3]),
        ({"hf_token": "***"}, [2, 4]),
    ]


def test_a_pattern_that_backtracks_on_padded_lines_holds_up_nothing(jobterm):
    lines = "for n in $(seq 20); do printf '%-200s\\n' \"acc $n%\"; done"
    jobterm.sh(lines, r"--metrics=.*\s*(?P<name>.*)\s+(?P<value>[0-9.]+)%", "--wait")
    jobterm("run", "--wait", "--", "true")
    assert jobterm.states() == ["done", "done"]


def test_a_pattern_that_would_take_hours_is_dropped_with_a_warning(jobterm):
    lines = f"for n in $(seq 20); do echo {'a' * 80}b; done; {blocked_on('never')}"
    jobterm.sh(lines, "--metrics=(?P<x>(a|aa)+)$")
    until(lambda: "takes too long, and is dropped" in jobterm("ls").stderr)
    jobterm("cancel", 1)
    jobterm.reaches(1, "cancelled")
