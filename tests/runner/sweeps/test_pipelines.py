import shutil

import pytest

from tests.harness import ROOT, blocked_on, until

LINES = f"""
    [[job]]
    name = "align"
    sweep = {{ s = ["a", "b", "c"] }}
    command = '''case {{s}} in b) test -n "$MENDED" ;; c) {blocked_on("$GATE")} ;; esac'''
    env = {{ GATE = "GATE_FILE" }}
    [[job]]
    name = "call"
    after_each = "align"
    command = "echo {{s}}"
    [[job]]
    name = "merge"
    command = "true"
"""


def states(jobterm):
    return "".join(state[0] for state in jobterm.states())


def test_a_point_follows_its_own_predecessor_and_a_failure_holds_only_its_line(
    anywhere, request, tmp_path
):
    is_here = "remote" not in anywhere.config.read_text()
    account = None if is_here else request.getfixturevalue("account")
    gate = f"{account.home}/go" if account else tmp_path / "go"
    anywhere.launch(LINES.replace("GATE_FILE", str(gate)))
    until(lambda: states(anywhere) == "dfrdhqq", anywhere.jobs)
    assert anywhere.log(4) == "a\n"
    account.run("touch go") if account else gate.touch()
    until(lambda: states(anywhere) == "dfddhdd", anywhere.jobs)
    assert "resume 7 --rerun" in anywhere("resume", 2, "--env", "MENDED=1").stderr
    assert "before earlier jobs were resumed" in anywhere.job(7)["warnings"][0]
    anywhere("wait", 5)


def test_launching_again_frees_the_line_that_was_held(jobterm):
    text = LINES.replace("GATE_FILE", "queue.toml")
    jobterm("wait", *jobterm.launch(text), code=1)
    jobterm.launch(text.replace("test -n", "test -z"))
    assert jobterm.reaches(5)["state"] == "done"


def test_the_example_runs_and_is_exported_as_it_was_written(jobterm):
    shutil.copytree(ROOT / "examples/samples", jobterm.project, dirs_exist_ok=True)
    ids = jobterm.ids("launch", "samples.toml", "--wait")
    assert jobterm.log(ids[-1]).split() == ["out/007.count:4", "out/012.count:2", "out/031.count:3"]
    assert "count sample=007 " in jobterm("ls").stdout
    jobterm.write("again.toml", jobterm("export", "samples").stdout)
    again = jobterm.json("launch", "again.toml", "--rerun", "--dry-run")
    assert [job["name"] for job in again] == ["split"] * 3 + ["count"] * 3 + ["merge"]
    assert [job["reason"] for job in again[3:]] == ["after split"] * 4


def test_a_pattern_is_matched_on_the_jobs_machine(slurm, account):
    account.run("mkdir data; touch 'data/a b.fq' data/007.fq data/x.txt")
    planned = slurm.json("run", "--dry-run", "--sweep-from", "~/data/{s}.fq", "--", "echo", "{s}")
    assert [job["params"] for job in planned] == [{"s": "007"}, {"s": "a b"}]


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--sweep", "f=data/*.fq"], 0, "use --sweep-from 'data/{sample}.fq'"),
        (["--sweep", "samples.csv"], 2, "use --sweep-from"),
        (["--sweep", "f=uniform(0, 1)"], 0, "set `samples`"),
        (["--sweep-from", "data/{f}.fq"], 2, "no file fits data/{f}.fq"),
        (["--sweep", "f=loguniform(0, 1)", "--samples", 2], 2, "both above 0"),
        (["--sweep", "f=1,2", "--search", "tpe"], 2, "points to try, and a `goal`"),
        (["--sweep", "f=1,2", "--prune"], 2, "prune needs a goal"),
        (["--pack", "worker=2"], 2, "Did you mean 'workers'"),
    ],
)
def test_mistakes_are_pointed_out(jobterm, flags, code, words):
    assert words in jobterm("run", "--dry-run", *flags, "--", "echo", "{f}", code=code).stderr


def test_max_failures_holds_the_rest_until_they_are_released(anywhere):
    flags = ("--sweep", "n=1..12", "--max-failures", 2, "--max-parallel", 1, "--shell")
    ids = anywhere.ids("run", *flags, "--", "[ {n} -gt 2 ] && sleep 2")
    assert "max_failures = 2" in anywhere("wait", *ids, code=1).stderr
    assert states(anywhere).startswith("ff") and states(anywhere).endswith("hhhh")
    anywhere("release", *ids[-2:])
    until(lambda: states(anywhere).endswith("hdd"), anywhere.jobs)
