"""A user's own submit files."""

import pytest

from tests.backends.condor.end_to_end.helpers import SHELL, queue
from tests.backends.slurm.end_to_end.helpers import lines_of
from tests.harness import until


def test_each_process_is_a_job_and_only_the_failed_one_is_resumed(laptop, account):
    laptop.write(
        "run.sh",
        f'#!/bin/sh\necho $1 | tee -a {account.home}/ran\n[ $1 != b ] || [ -n "$FIXED" ]\n',
    ).chmod(0o755)
    laptop.write("lists/items.txt", "a\nb\nc\n")
    text = """
        executable = run.sh
        arguments = $(item)
        batch_name = letters
        request_memory = 200M
        request_cpus = 2
        output = logs/$(item).out
        log = logs/own.log
        queue item from lists/items.txt
    """
    ids = laptop.launch(text, "--hold", "--memory", "300M", name="letters.sub")
    assert list(queue(account, "RequestMemory", "RequestCpus").values()) == [["300", "2"]] * 3
    laptop("release", *ids)
    laptop("wait", "letters", code=1)
    assert [(job["state"], job["exit_code"]) for job in laptop.jobs()] == [
        ("done", 0),
        ("failed", 1),
        ("done", 0),
    ]
    laptop("resume", "letters", "--env", "FIXED=1")
    laptop("wait", "letters")
    assert sorted(lines_of(account, "ran")) == ["a", "b", "b", "c"]
    assert [laptop.log(each) for each in ids] == ["a\n", "b\n", "c\n"]
    assert "Job terminated" in account.run("find . -name own.log -exec cat {} +", check=False)
    until(lambda: not queue(account, "JobStatus"))


def test_files_of_every_shape_run_in_one_queue_file(laptop, account):
    for name in ("x.dat", "y.dat"):
        laptop.write(f"data/{name}")
    echo = "executable = /bin/echo\noutput = $(Cluster).$(Process).out\n"
    laptop.write("common.inc", f"{echo}N = 3\n")
    laptop.write("match.sub", f"{echo}arguments = $(f)\nqueue f matching data/*.dat\n")
    laptop.write(
        "two.sub",
        f"{echo}arguments = one\nqueue\nexecutable = /usr/bin/printf\narguments = two\nqueue\n",
    )
    laptop.write(
        "late.sub",
        "include : common.inc\narguments = late $(Process)\nmax_materialize = 1\nqueue $(N)\n",
    )
    laptop.write("slow.sub", f"""{SHELL}arguments = "-c 'sleep 300'"\nqueue\n""")
    laptop.write("flaky.sub", "executable = /bin/false\nqueue\n")
    laptop.write("odd.sub", "executable = /bin/false\nsuccess_exit_code = 1\nqueue\n")
    ids = laptop.launch(f"""
        order = "any"
        [[job]]
        script = "match.sub"
        max_parallel = 1
        log = "logs/{{id}}.log"
        [[job]]
        script = "two.sub"
        lock = "x"
        [[job]]
        script = "late.sub"
        wait_for = [{{ file = "{account.home}/go" }}]
        [[job]]
        script = "slow.sub"
        time = "1s"
        [[job]]
        script = "flaky.sub"
        retries = 1
        [[job]]
        name = "odd"
        script = "odd.sub"
        [[job]]
        command = "true"
        after = ["odd"]
    """)
    assert laptop.states("5-7") == ["queued"] * 3
    laptop("cancel", 6)
    account.run("touch go")
    laptop("wait", *ids, code=1)
    jobs = laptop.jobs()
    due = ["done"] * 5 + ["cancelled", "done", "failed", "failed", "done", "done"]
    assert [job["state"] for job in jobs] == due
    assert jobs[1]["log"].endswith("/logs/2.log")
    logs = [laptop.log(each).strip() for each in (1, 2, 3, 4, 5, 7)]
    assert logs == ["data/x.dat", "data/y.dat", "one", "two", "late 0", "late 2"]
    assert ("timeout" in jobs[7]["reason"], jobs[8]["attempt"]) == (True, 2)
    until(lambda: not queue(account, "JobStatus"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("executable = /bin/true\nrank = ((\nqueue", "HTCondor cannot use bad.sub: ERROR"),
        ("executable = /bin/true\nqueue f matching *.absent", "queues no job"),
    ],
)
def test_a_file_that_cannot_run_is_refused_before_anything_is_queued(laptop, text, words):
    laptop.write("bad.sub", text)
    assert words in laptop("launch", "bad.sub", code=2).stderr
    assert laptop.jobs() == []


def test_the_launching_shells_variables_do_not_change_how_a_file_is_submitted(account):
    account.install_jobterm()
    account.write(".config/jobterm/config.toml", '[local]\nbackend = "condor"\npoll = 1\n')
    text = "executable = /bin/printenv\narguments = schedd part\ngetenv = true\noutput = out\nqueue"
    account.write("p/own.sub", text)
    account.run("cd p && schedd=a part=b timeout 60 ~/bin/jobterm launch own.sub --wait")
    assert lines_of(account, "p/out") == ["a", "b"]
