"""One job on two hosts, over the test bed's sshd."""

from jobterm.backends.base import Submission
from tests.harness import until

BOTH = ("a", "b")


def test_each_rank_knows_its_place_and_has_its_own_files(rig):
    command = "echo {node_rank}/{nnodes} {gpus} {host_addr} {master_addr}:{master_port} $USER"
    command += "; [ {node_rank} = 0 ] || touch result"
    first, second = rig.start(
        rig.job(command, gpus=(1,), hosts=BOTH, creates="result"),
        rig.job(command, hosts=BOTH, log="logs/out", creates="never"),
    )
    assert rig.ending(first).state == "done"
    assert "did not create never" in rig.ending(second).reason
    said = [rig.log(first, rank).split() for rank in (0, 1)]
    assert [words[:3] for words in said] == [["0/2", "1", "127.0.0.1"], ["1/2", "1", "127.0.0.1"]]
    assert [words[4] for words in said] == [rig.lab[name].name for name in BOTH]
    assert said[0][3] == said[1][3] != rig.log(second, 1).split()[3]
    assert rig.lab["b"].run("ls logs") == "out.rank1\n"
    files = rig.lab["b"].run(f"ls job*/runs/{first.id}/attempt-1/b-rank1").split()
    assert files == ["log", "pid", "python", "status"]


def test_no_rank_starts_if_one_cannot(rig):
    [job] = rig.start(rig.job("touch started", hosts=BOTH, setup="[ {node_rank} = 0 ]"))
    assert rig.ending(job).reason.startswith("rank 1 on b failed")
    [job] = rig.start(rig.job("touch started", hosts=BOTH, setup="[ {node_rank} = 0 ] || exit 0"))
    assert "its setup left" in rig.ending(job).reason
    assert "started" not in rig.lab["a"].run("ls")


def test_a_failing_rank_ends_the_others_and_is_named(rig):
    command = "[ {node_rank} = 1 ] || exec sleep 604; python3 -c 'raise ValueError(\"bad shape\")'"
    [job] = rig.start(rig.job(command, hosts=BOTH))
    seen = rig.ending(job)
    assert (seen.state, seen.exit_code) == ("failed", 1)
    assert seen.reason.startswith("rank 1 on b failed: ValueError: bad shape")
    assert rig.lab["a"].processes("sleep 604") == []


def test_a_gpu_taken_on_one_host_leaves_none_claimed(rig):
    rig.lab["b"].run("mkdir -p claims/0@token@$(date +%s)@owner@5@someone")
    job = rig.job("true", gpus=(0,), hosts=BOTH)
    assert rig.backend.submit(Submission([job]))[job.id].state == "queued"
    assert (rig.lab["a"].claims(), rig.seen(job).state) == ([], "queued")
    rig.lab["b"].run("rm -r claims")


def test_a_silent_host_is_waited_for_and_a_restarted_one_ends_the_job(rig):
    [job] = rig.start(rig.job("echo up; exec sleep 605", hosts=BOTH))
    rig.saying(job, "up", rank=1)
    rig.lab["b"].relay.blackhole()
    assert rig.seen(job)[:2] == ("running", "b cannot be reached")
    [alone] = rig.start(rig.job("true"))
    until(lambda: rig.backend.observe([job, alone]).seen[alone.id].state == "done")
    rig.lab["b"].reboot()
    rig.lab["b"].relay.restore()
    seen = rig.ending(job)
    assert (seen.state, seen.cause, seen.reason) == (
        "lost",
        "node",
        "rank 1: b restarted while it ran",
    )
    assert rig.lab["a"].processes("sleep 605") == []
