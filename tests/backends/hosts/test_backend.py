"""One host, over the test bed's sshd."""

import pytest

from jobterm.backends.base import Control, Submission
from jobterm.backends.transport.base import Unreachable
from jobterm.core.resolve import attempt_dir
from tests.harness import until

FOREVER = "echo up; while :; do sleep 0.1; done"


def cancel(rig, job, signal="TERM"):
    stopping = job.with_attempt(stop="cancel", stop_signal=signal)
    assert rig.backend.control([stopping], Control("cancel")) == {}


def test_outcomes_and_variables(rig):
    command = 'echo "$CUDA_VISIBLE_DEVICES|$KEY|$OTHER|$JOBTERM_CLAIMS"; umask'
    good = rig.job(command, gpus=(1,), pass_env=("KEY",))
    good, bad = rig.start(good, rig.job("exit 3"), environment={"KEY": "se cret", "OTHER": "x"})
    assert (rig.ending(good).state, rig.ending(bad).exit_code) == ("done", 3)
    host = rig.lab["a"]
    assert rig.log(good).split("\n")[0] == f"1|se cret||{host.home}/claims"
    assert "0077" not in rig.log(good)
    assert host.run("grep -rl 'se cret' . | grep -v /log$", check=False) == ""
    assert host.claims() == []


def test_a_start_that_is_cut_at_any_point_runs_once(rig):
    relay = rig.lab["a"].relay
    for direction, count in [("up", 200), ("up", 6000), ("up", 14000), ("down", 1), ("down", 700)]:
        job = rig.job("echo ran >>count-{id}", gpus=(0,))
        assert rig.seen(job).state == "queued"
        relay.cut_after(count, direction)
        with pytest.raises(Unreachable):
            rig.start(job)
            rig.ending(job)
        relay.restore()
        rig.start(job)
        assert rig.ending(job).state == "done"
    assert rig.lab["a"].run("cat count-*") == "ran\n" * 5


def test_a_gpu_is_claimed_against_other_queues_and_its_process_is_known(rig):
    [job] = rig.start(rig.job(f"echo 1 9000 >gpu/$$; {FOREVER}", gpus=(1,)))
    rig.saying(job, "up")
    free, used = rig.backend.capacity().gpus
    assert (free.processes, used.claimed_by, used.memory_used) == ((), "", 9004)
    assert [(each.job, each.user) for each in used.processes] == [(job.id, rig.lab["a"].name)]
    rival, late = rig.backend_of("a", "/other state"), rig.job("true", gpus=(0, 1))
    assert [gpu.claimed_by for gpu in rival.capacity().gpus] == ["", rig.lab["a"].name]
    assert rival.submit(Submission([late]))[late.id].state == "queued"
    assert len(rig.lab["a"].claims()) == 1
    cancel(rig, job)
    rig.ending(job)
    assert rival.submit(Submission([late]))[late.id].state == "running"
    assert rig.ending(late).state == "done"


def test_a_dead_claim_is_passed_over(rig):
    rig.lab["a"].run("mkdir -p claims/0@deadbeef@1000@owner@5@someone")
    assert [gpu.claimed_by for gpu in rig.backend.capacity().gpus] == ["", ""]


def test_cancel_ends_every_descendant_by_itself(rig):
    children = "trap '' TERM; setsid sleep 601 & (env -i /bin/sleep 601 &); trap 'exit 0' TERM"
    [job] = rig.start(rig.job(f"{children}; {FOREVER}"))
    rig.saying(job, "up")
    assert len(rig.lab["a"].processes("^[/bin]*sleep 601")) == 2
    cancel(rig, job)
    assert rig.ending(job).state == "cancelled"
    assert rig.lab["a"].processes("sleep 601") == []


def test_a_job_that_is_cancelled_before_it_arrives_never_runs(rig):
    job = rig.job("touch ran-late")
    cancel(rig, job)
    rig.start(job)
    assert rig.ending(job).state == "cancelled"
    assert "ran-late" not in rig.lab["a"].run("ls")


def test_signals_and_pauses(rig):
    [job] = rig.start(
        rig.job(f"echo $$ >own; trap 'echo poked' USR1; trap 'exit 9' INT; {FOREVER}")
    )
    rig.saying(job, "up")

    def state():
        return rig.lab["a"].run("cut -d' ' -f3 /proc/$(cat own)/stat").strip()

    assert rig.backend.control([job], Control("pause")) == {}
    until(lambda: state() == "T")
    rig.backend.control([job], Control("unpause"))
    rig.backend.control([job], Control("signal", "USR1"))
    rig.saying(job, "poked")
    cancel(rig, job, "INT")
    assert rig.ending(job).exit_code == 9
    assert "none of its" in rig.backend.control([job], Control("pause"))[job.ref]


def test_the_time_limit_holds_with_the_host_cut_off(rig):
    host = rig.lab["a"]
    [job] = rig.start(rig.job("sleep 602", time=2))
    host.relay.cut()
    with pytest.raises(Unreachable):
        rig.seen(job)
    until(lambda: "exit=" in host.run(f'cat "{attempt_dir(job)}/status"'))
    host.relay.restore()
    assert rig.ending(job).cause == "timeout"


def test_a_job_that_vanishes_is_lost_and_never_started_again(rig):
    host = rig.lab["a"]
    killed, wiped = rig.start(rig.job("echo $$ >own; echo up; exec sleep 603"), rig.job("true"))
    rig.saying(killed, "up")
    host.run(f"kill -KILL {killed.attempt.handle['pid']}")
    assert "its script was killed" in rig.seen(killed).reason
    host.run("kill $(cat own)")
    assert (rig.ending(killed).state, rig.ending(killed).cause) == ("lost", "")
    rig.ending(wiped)
    host.run(f'rm -r "{wiped.run_dir}"')
    assert rig.seen(wiped).state == "lost"


def test_a_run_folder_that_cannot_be_made_is_named(rig):
    [job] = rig.start(rig.job("true", gpus=(0,))._replace(run_dir="/usr/runs/1"))
    assert job.state == "failed"
    assert "could not be started on a" in job.reason and "Permission denied" in job.reason
    assert rig.lab["a"].claims() == []
