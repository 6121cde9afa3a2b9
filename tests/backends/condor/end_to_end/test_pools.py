"""Pools with rules of their own, and submit files as people write them."""

import pytest

from tests.backends.condor.end_to_end.helpers import NEVER, SHELL, queue
from tests.backends.slurm.end_to_end.helpers import blocked_on
from tests.harness import until

STEPS = """
    [defaults]
    condor = { "+ProjectName" = '"speech"' }
    [[job]]
    command = "true"
    [[job]]
    command = "echo second"
"""


def add_setting(jobterm, line):
    jobterm.config.write_text(jobterm.config.read_text().replace("poll =", f"{line}\npoll ="))


def test_the_gate_carries_the_accounting_keys_and_can_run_in_the_local_universe(laptop, account):
    add_setting(laptop, 'gate_universe = "local"')
    ids = laptop.launch(STEPS, "--hold")
    assert ["12", "speech"] in queue(account, "JobUniverse", "ProjectName").values()
    laptop("release", *ids)
    laptop("wait", *ids)


def test_a_gate_that_the_pool_never_starts_is_reported_with_a_way_on(laptop, account):
    idle = "-append requirements=false"
    wrapper = f'case "$*" in *=scheduler*) real {idle} "$@" ;; *) real "$@" ;; esac'
    account.wrap("condor_submit", wrapper)
    account.wrap("condor_q", """real "$@" | sed -E 's/("EnteredCurrentStatus": )[0-9]+/\\11/'""")
    ids = laptop.launch(STEPS)
    laptop.waits_because(ids[0], 'set `gate_universe = "local"`')
    add_setting(laptop, 'gate_universe = "local"')
    # The runner may start the gate once more before it has read the config.
    remove = "condor_rm -constraint 'JobUniverse == 7' 2>&1; echo"
    until(lambda: account.run(remove) and laptop.states() == ["done"] * 2, laptop.jobs)


def test_a_cap_defers_what_does_not_fit(laptop, account):
    add_setting(laptop, "max_submitted = 4")
    ids = laptop.ids("run", "--sweep", "n=1..7", "--shell", "--", blocked_on("go"))
    laptop.waits_because(ids[-1], "limit on queued jobs")
    assert len(queue(account, "ProcId")) == 4
    account.run("touch go")
    laptop("wait", *ids)


def test_a_schedd_that_is_full_defers_and_a_silent_collector_is_not_guessed_at(laptop, account):
    said = "ERROR: Failed to create proc: would exceed MAX_JOBS_PER_OWNER"
    account.wrap("condor_submit", f'[ -e ~/room ] || {{ echo "{said}" >&2; exit 1; }}\nreal "$@"')
    account.wrap("condor_status", '[ -e ~/collector ] && real "$@"')
    assert "collector does not say" in laptop("run", "--", "true").stderr
    account.run("touch collector")
    laptop.waits_because(1, "MAX_JOBS_PER_OWNER")
    account.run("touch room")
    laptop("wait", 1)


def test_a_pool_that_forbids_streaming_gives_the_log_at_the_end(laptop, account):
    add_setting(laptop, 'omit = ["stream_output", "stream_error"]')
    job = laptop.sh("echo hello", "--condor", "should_transfer_files=YES", "--hold")
    assert list(queue(account, "StreamOut").values()) == [["false"]]
    laptop("release", job)
    laptop("wait", job)
    assert laptop.log(job) == "hello\n"


def test_a_job_that_no_machine_matches_says_so(laptop):
    laptop.sh("true", "--condor", 'requirements=OpSys=="BEOS"')
    laptop.waits_because(1, 'OpSys == "BEOS"')


def test_output_paths_with_macros_have_their_folders_and_are_found(laptop):
    text = f"""#!/usr/bin/env condor_submit
        {SHELL}
        arguments = "-c 'echo $(sample)'"
        output = logs/$(sample)/o_$$(OpSys).out
        queue sample in (a, b)
    """
    ids = laptop.launch(text, "--wait", name="job.sub")
    assert [laptop.log(each) for each in ids] == ["a\n", "b\n"]


@pytest.mark.parametrize(
    "lines",
    [
        "LIST = lists/x.txt\nqueue x from $(LIST)",
        "DIR = data\nqueue x matching files $(DIR)/*.in",
        "BASE = lists/two\ninclude : $(BASE).inc\nqueue $(N)",
        "queue x from ls data |",
    ],
)
def test_what_a_file_queues_may_be_named_by_macros_or_a_command(laptop, lines):
    laptop.write("lists/x.txt", "a\nb\n")
    laptop.write("lists/two.inc", "N = 2\n")
    laptop.write("data/a.in")
    laptop.write("data/b.in")
    assert len(laptop.launch(f"{SHELL}{lines}\n", *NEVER, name="job.sub")) == 2
    assert laptop.states() == ["queued"] * 2


def test_a_files_own_gpu_condition_holds_beside_gpu_memory(laptop, account):
    text = f"{SHELL}request_gpus = 1\nrequire_gpus = (Capability >= 8.0)\nqueue\n"
    laptop.launch(text, "--gpu-memory", "8G", "--hold", name="job.sub")
    [wanted] = account.run("condor_q -af:r RequireGPUs").splitlines()
    assert "Capability >= 8" in wanted and "GlobalMemoryMb >= 8192" in wanted


def test_a_user_whose_name_begins_with_a_digit(cluster, laptop, account):
    account.wrap("id", f'[ "$1" = -un ] && echo 7{account.name} || real "$@"')
    account.wrap("condor_q", 'echo "$*" >> ~/asked; real "$@"')
    laptop("ls", "--remote", "cluster")
    assert f'-constraint Owner == "7{account.name}"' in account.run("cat asked")
