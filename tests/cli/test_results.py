import csv
import io
import subprocess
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


# The higher rate is the best at its second epoch, and the worst at the end.
CURVES = """
    [[job]]
    name = "train"
    command = '''
    for epoch in 1 2 3; do
        case {lr}$epoch in 0.12) loss=0.1;; 0.1*) loss=0.9;; *) loss=0.$((6 - epoch));; esac
        echo "Epoch $epoch/3 val_loss=${loss}{seed} acc=0.${epoch}{seed}"
    done'''
    sweep = { lr = [0.01, 0.1], seed = "1..2" }
"""


def test_the_best_step_decides_which_run_won(jobterm):
    jobterm.launch(CURVES, "--wait")

    def table(*flags, **options):
        return jobterm("results", "train", *flags, **options).stdout.splitlines()

    best = jobterm.json("results", "--best", "train")
    assert [job["id"] for job in best] == [3, 4, 1, 2]
    assert best[0]["metrics"] == {"val_loss": 0.11, "acc": 0.21}
    assert table("--best=max acc", "--top=1", "--columns=id,val-loss", "--csv")[1:] == ["2,0.32"]
    assert table("--sort=acc", "--top=1", "--columns=acc")[1].split()[-3:] == ["0.01", "2", "0.32"]
    assert table("--sort=max lr", "--columns=id", "--where=seed=1") == ["id", "3", "1"]
    assert table("--best", "--mean", "--columns=val_loss", "--format=markdown") == [
        "| name | lr | n | val_loss |",
        "| --- | ---: | ---: | ---: |",
        "| train | 0.1 | 2 | 0.115 ± 0.00707 |",
        "| train | 0.01 | 2 | 0.315 ± 0.00707 |",
    ]
    latex = table("--mean", "--where=lr=0.1", "--columns=n,val_loss", "--format=latex")
    assert latex[2:5] == [r"n & val\_loss \\", r"\midrule", r"2 & 0.915 $\pm$ 0.00707 \\"]
    for flag, told in (
        ("--best=min vall_loss", "Did you mean 'val_loss'"),
        ("--sort=ac", "Did you mean 'acc'"),
        ("--top=0", "from 1"),
    ):
        assert told in jobterm("results", "train", flag, code=2).stderr


def test_diff_has_the_code_as_each_job_ran_it(jobterm):
    def run(*flags, **options):
        jobterm("run", "--wait", "--snapshot", *flags, **options)

    jobterm.write("train.sh", "echo loss=0.5\n")
    for words in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm one"):
        subprocess.run(["git", *words.split()], cwd=jobterm.project, check=True)
    jobterm.write("train.sh", "echo loss=0.4\n")
    run("--env=API_KEY=hunter1", "--", "sh", "train.sh", "--lr", "1", "n=2")
    jobterm.write("train.sh", "echo loss=0.3\n")
    flags = ("--env=API_KEY=hunter2", "--cpus=2", "--", "sh", "train.sh", "--lr", "2", "n=2")
    run(*flags, env={"DATA": "private"})
    found = jobterm.json("diff", 1, 2)
    assert (found["params"], found["keys"]) == ({"lr": ["1", "2"]}, {"cpus": [None, 2]})
    assert (found["env"], found["inherited"]) == ({"API_KEY": ["***", "***"]}, ["DATA"])
    assert found["metrics"]["loss"] == [0.4, 0.3]
    text = jobterm("diff", 1, 2).stdout
    assert "-echo loss=0.4\n+echo loss=0.3" in text and "-0.1" in text
    assert "hunter" not in text and "private" not in text
    assert jobterm("results", "1-2").stdout.split()[:5] == ["id", "name", "state", "lr", "loss"]
    assert "two jobs" in jobterm("diff", 1, code=2).stderr


def test_reading_its_metrics_keeps_the_warning_that_a_job_is_out_of_date(jobterm):
    steps = '{name = "a", command = "exit 1"}, {command = "echo loss=1", after_ended = "a"}'
    jobterm.write("queue.toml", f'order = "any"\njob = [{steps}]')
    jobterm("launch", "queue.toml", "--wait", code=1)
    jobterm("resume", 1)
    jobterm("metrics", 2)
    [warning] = jobterm.job(2)["warnings"]
    assert "resume 2 --rerun" in warning
