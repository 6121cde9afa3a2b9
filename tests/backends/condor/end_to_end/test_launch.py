"""What HTCondor does for jobterm's own jobs, beyond what every backend does."""

import json

from tests.backends.condor.end_to_end.helpers import NEVER, queue
from tests.backends.slurm.end_to_end.helpers import blocked_on, lines_of
from tests.harness import until


def test_a_batch_runs_to_its_end_with_the_laptop_closed(laptop, account, relay):
    laptop.launch(f"""
        wait_for = [{{ file = "{account.home}/go" }}]
        [[job]]
        name = "flaky"
        command = "echo flaky >>~/ran; [ {{attempt}} = 2 ]"
        retries = 1
        [[job]]
        name = "slow"
        command = "echo slow >>~/ran; sleep 300"
        time = "15s"
        lock = "disk"
        [[job]]
        command = "echo never >>~/ran"
        after = ["slow"]
        [[job]]
        command = "echo point {{n}} >>~/ran"
        sweep = {{ n = [1, 2] }}
        max_parallel = 1
        after = ["flaky"]
    """)
    relay.cut()
    account.run("touch go")
    until(lambda: not queue(account, "JobStatus"), lambda: lines_of(account, "ran"), 120)
    assert lines_of(account, "ran") == ["flaky", "flaky", "slow", "point 1", "point 2"]
    assert laptop.states() == ["queued"] * 5
    relay.restore()
    laptop.reaches(5, "done")
    assert laptop.states() == ["done", "failed", "held", "done", "done"]
    assert [job["attempt"] for job in laptop.jobs()] == [2, 1, 1, 1, 1]


def test_a_gate_that_is_held_is_named_and_one_that_is_removed_comes_back(laptop, account):
    first = laptop.sh(blocked_on("go"))
    second = laptop.sh("true", "--after", first)
    gate = "-constraint 'JobtermGate =!= undefined'"
    account.run(f"condor_hold {gate}; touch go")
    until(lambda: "condor_release" in laptop.job(second)["reason"])
    account.run(f"condor_rm {gate}")
    laptop("wait", second)
    until(lambda: not queue(account, "JobStatus"))


def test_a_removal_by_policy_is_a_failure_however_it_is_worded(laptop, account):
    laptop.launch("""
        on_failure = "stop"
        [[job]]
        command = "sleep 300"
        condor."+PeriodicRemoveReason" = '"wall time exceeded"'
        condor.periodic_remove = "JobStatus == 2 && time() - EnteredCurrentStatus > 2"
        [[job]]
        command = "true"
    """)
    assert laptop.reaches(1, "failed")["reason"] == "removed: wall time exceeded"
    until(lambda: not queue(account, "JobStatus"))
    assert laptop.reaches(2, "held")["started"] is None


def test_a_job_over_its_memory_runs_again_once_the_request_is_raised(laptop):
    hungry = "import time; x = b'x' * (300 << 20); print('full'); time.sleep(300 * ({attempt} < 2))"
    one, other = laptop.ids(
        "run", "--memory", "128M", "--sweep", "n=1,2", "--", "python3", "-c", hungry
    )
    held = laptop.reaches(one, "held")
    assert held["reason"].startswith("over its memory request of 128M; `jobterm resume")
    assert laptop.log(one) == "full\n"
    laptop("edit", one, "--memory", "1G")
    assert "memory" not in laptop.json("release", one)[0]["reason"]
    laptop.reaches(other, "held")
    laptop("resume", other, "--memory", "1G")
    laptop("wait", one, other)
    first, second = laptop.json("show", one)["attempts"]
    assert "memory" in first["reason"] and second["state"] == "done"
    assert first["usage"]["memory"].endswith(" of 128M")


def test_seeds_launched_again_are_only_those_with_no_result_and_no_place(laptop, account):
    account.run("ln -s /usr/bin/mawk bin/awk")  # the other tests poll through gawk
    text = """
        name = "seeds"
        [[job]]
        command = '''echo {seed} >>~/ran
            case {seed} in 1|2) [ -e ~/again ] || exit 1;; 3|4|5) [ -e ~/again ] || sleep 300;; esac
            touch results/{seed}'''
        sweep = { seed = "1..30" }
        creates = "results/{seed}"
    """
    laptop.launch(text)
    due = ["failed"] * 2 + ["running"] * 3 + ["done"] * 25
    until(lambda: laptop.states() == due, laptop.states, 120)
    account.run(": >ran; touch again")
    again = laptop("launch", "queue.toml")
    assert "2 queued, 25 already done, 3 already running" in again.stderr

    with laptop.start("launch", "queue.toml", "--wait") as waiting:
        assert "already running" in waiting.stderr.readline() + waiting.stderr.readline()
        ids = [laptop.job(seed)["scheduler_id"] for seed in (3, 4, 5)]
        account.run(f"condor_rm {ids[0]} {ids[1]}")
        laptop.reaches(4, "cancelled")
        assert waiting.poll() is None
        laptop("cancel", "--now", 5)
        assert waiting.wait() == 1
    laptop("wait", *again.stdout.split()[:2])
    assert sorted(lines_of(account, "ran")) == ["1", "2"]
    assert laptop.job(3)["reason"] == "removed with condor_rm"


def test_waiting_jobs_are_reordered_and_edited_in_the_queue(laptop, account):
    ids = laptop.ids("run", "--sweep", "n=1..3", *NEVER, "--", "true")
    laptop("move", ids[0], "--bottom")
    laptop("edit", ids[1], "--condor", "request_disk=2G", "--cpus", 2)
    rows = list(queue(account, "JobPrio", "RequestCpus", "RequestDisk").values())
    assert [row[:2] for row in rows] == [["0", "1"], ["1", "2"], ["1", "1"]]
    assert rows[1][2] == str(2 << 20)
    assert "cancel it, then resume it" in laptop("edit", ids[1], "--lock", "x", code=1).stderr
    assert (
        "`arguments` cannot be set"
        in laptop("run", "--condor", "arguments=x", "--", "true", code=2).stderr
    )
    refused = laptop("run", "--condor", "rank=((", "--", "true", code=1)
    assert "HTCondor refused it" in refused.stderr


def test_a_move_counts_before_the_new_gate_has_started(laptop, account):
    laptop.launch('[[job]]\ncommand = "true"\n' * 2, "--hold")
    keys = [job["scheduler_id"] for job in laptop.jobs()]
    until(lambda: queue(account, "JobtermOpen")[keys[0]] == ["true"])
    account.wrap("condor_submit", 'real -append hold=true "$@"')
    laptop("move", 2, "--top")
    assert queue(account, "JobtermOpen")[keys[0]] == ["false"]


def test_a_dry_run_shows_the_description_and_no_secret(laptop, account):
    flags = ("--gpus", 1, "--memory", "2G", "--env", "API_KEY=hunter2", "--sweep", "n=1..50")
    said = laptop("run", "--dry-run", *flags, "--", "echo", "{n}").stdout
    assert "request_gpus = 1\n" in said and "request_memory = 2048M\n" in said
    assert "hunter2" not in said
    assert queue(account, "JobStatus") == {}


def test_on_the_submit_machine_no_ssh_is_needed(account):
    account.install_jobterm()
    account.write(".config/jobterm/config.toml", '[local]\nbackend = "condor"\npoll = 1\n')
    account.write(
        "p/own.sub",
        "executable = /bin/printenv\narguments = MINE\ngetenv = true\noutput = own.out\nqueue\n",
    )
    account.write(
        "p/queue.toml",
        """order = "any"
        [[job]]
        command = "echo $MINE >shared.txt"
        [[job]]
        command = "echo $MINE $(ls own.sub) $(pwd | grep -c /execute/) >moved.txt"
        condor = { should_transfer_files = "YES" }
        [[job]]
        script = "own.sub"
        """,
    )
    jobs = json.loads(
        account.run("cd p && MINE=here ~/bin/jobterm launch queue.toml --wait --json")
    )
    assert [(job["state"], job["remote"], job["backend"]) for job in jobs] == [
        ("done", None, "condor")
    ] * 3
    assert lines_of(account, "p/shared.txt p/moved.txt p/own.out") == [
        "here",
        "here own.sub 1",
        "here",
    ]
