"""Shells in new and running jobs, on a real terminal."""

import pytest

from tests.backends.slurm.end_to_end.helpers import REMOTE, squeue
from tests.cli.terminal import Terminal
from tests.harness import until
from tests.runner.sweeps.conftest import on_backend

ODD = "it's $odd\n\\ `x`"


def test_a_new_shell_is_a_job_that_ends_as_its_command_does(anywhere):
    with Terminal(anywhere, "shell", "--setup", "export MADE=by-setup") as terminal:
        terminal.answer("This is job 1", "echo $MADE-$JOBTERM_ID; stty size")
        terminal.shows("by-setup-1")
        terminal.shows("40 140")
        assert anywhere.states() == ["running"]
        terminal.type("sh -c 'echo up$((6 * 7)); exec sleep 600'\n")
        terminal.shows("up42")
        terminal.type("\x03")
        terminal.answer("^C", "echo up$((7 * 7))")  # an interrupt drops what was typed ahead
        terminal.shows("up49")
        terminal.type("exit 3\n")
        assert terminal.exit_code() == 3
    job = anywhere.reaches(1)
    assert (job["name"], job["state"], job["exit_code"]) == ("shell", "failed", 3)


def test_a_new_job_is_freed_when_its_terminal_is_killed(anywhere):
    with Terminal(anywhere, "shell") as terminal:
        terminal.answer("This is job 1", "echo up$((6 * 7))")
        terminal.shows("up42")
    assert anywhere.reaches(1)["state"] in ("done", "failed")  # as its shell took the hang-up


def test_a_running_job_gives_its_folder_and_environment_and_an_ended_one_its_folder(anywhere):
    waiting = "sh -c 'echo ready; until [ -e ../go ]; do sleep 0.2; done'"
    code = f"mkdir -p deep; cd deep; export LATE=$ODD; {waiting}; true"
    anywhere.sh(code, "--env", f"ODD={ODD}")
    until(lambda: "ready" in anywhere("logs", 1, code=None).stdout)
    anywhere.reaches(1, "running")
    asked = 'printf "%s|%s" "$LATE" "${PWD##*/}"; touch ../go; exit 4'
    assert anywhere("shell", 1, "--", "sh", "-c", asked, code=4).stdout.endswith(f"{ODD}|deep")
    assert anywhere.reaches(1)["state"] == "done"
    assert "deep" in anywhere("shell", 1, "--", "ls").stdout


def test_a_shell_has_its_gpus_and_waits_its_turn(jobterm, gpus):
    holder = jobterm.sh("sleep 600", "--gpus", 2)
    jobterm.reaches(holder, "running")
    asked = ("--", "sh", "-c", "echo on $CUDA_VISIBLE_DEVICES")
    assert jobterm("shell", holder, *asked).stdout == "on 0,1\n"
    with Terminal(jobterm, "shell", "--gpus", 1, *asked) as terminal:
        terminal.shows("Waiting: ")
        jobterm("cancel", holder)
        terminal.shows("on 0")
        assert terminal.exit_code() == 0
    assert jobterm.states() == ["cancelled", "done"]


def test_leaving_the_wait_or_losing_the_link_leaves_no_job(slurm, account, relay):
    with Terminal(slurm, "shell", "--partition", "closed") as terminal:
        terminal.shows("Waiting: ")
        terminal.type("\x03")
        assert terminal.exit_code() == 130
    assert squeue(account) == {}
    with Terminal(slurm, "shell") as terminal:
        terminal.answer("This is job 2", "echo up$((6 * 7))")
        terminal.shows("up42")
        relay.cut()
        until(lambda: squeue(account) == {})
        assert terminal.exit_code() == 255
    relay.restore()


def test_a_task_of_plain_sbatch_can_be_entered(slurm, account):
    array = account.run("mkdir w; cd w; sbatch --parsable --array 4-5 --mem 50M --wrap 'sleep 600'")
    task = f"{array.strip()}_4"
    until(lambda: squeue(account, "State").get(task) == ["RUNNING"])
    assert slurm("shell", f"slurm:{task}", *REMOTE, "--", "pwd").stdout == f"{account.home}/w\n"


@pytest.mark.parametrize("host", ["cluster-jump", "cluster-tcsh"])
def test_the_way_may_be_through_a_jump_host_or_another_shell(jobterm, cluster, host):
    jobterm.use_cluster(cluster.ssh_config, host)
    flags = ("--remote", host, "--backend", "slurm", "--memory", "100M")
    assert jobterm("shell", *flags, "--", "echo", ODD).stdout.endswith(f"{ODD}\n")
    jobterm("logout", host)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--sweep", "n=1,2"), "drop --sweep"),
        (("1", "--gpus", "1"), "for a new job"),
        (("1",), "held"),
    ],
)
def test_what_cannot_be_entered_is_refused(jobterm, words, said):
    jobterm.sh("true", "--hold")
    assert said in jobterm("shell", *words, code=2).stderr
    assert jobterm.states() == ["held"]


def test_the_console_steps_aside_for_a_shell_and_shows_the_cluster(jobterm, tmux):
    jobterm.reaches(jobterm.sh("sleep 600", "--env", "WORD=inside"), "running")
    tmux.start()
    tmux.sees("1 running")
    tmux("send-keys", "!")
    until(lambda: "1 running" not in tmux.screen())
    tmux("send-keys", "echo $WORD-$JOBTERM_ID", "Enter")
    tmux.sees("inside-1")
    tmux("send-keys", "exit", "Enter")
    tmux.sees("1 running")
    tmux("send-keys", "C")
    tmux.sees("FREE CPUS", "you")


@pytest.mark.cluster
def test_a_site_with_no_way_into_a_job_says_so_and_keeps_no_job(request, jobterm, account):
    on_backend(request, jobterm, "condor")
    account.wrap("condor_ssh_to_job", "echo 'Remote user privileges are disabled' >&2; exit 1")
    said = jobterm("shell", "--", "true", code=1).stderr
    assert "privileges are disabled" in said and jobterm.reaches(1)["state"] != "done"
