"""A connection that breaks, stalls or comes back."""

import pytest

from jobterm.backends.transport.base import Unreachable


def test_it_reconnects_after_a_cut(ssh, relay, kind):
    transport = ssh.open("cluster", kind)
    transport.run("true")
    relay.cut()
    for _ in range(2):
        with pytest.raises(Unreachable, match=r"^[^\n]*cluster[^\n]*$"):
            transport.run("true")
    relay.restore()
    assert transport.run("echo back").out == b"back\n"


def test_a_script_whose_answer_was_cut_is_not_sent_again(ssh, relay, cluster, remote_folder, kind):
    transport = ssh.open("cluster", kind)
    transport.run("true")
    relay.cut_after(50_000, "down")
    with pytest.raises(Unreachable, match="lost before it answered"):
        transport.run(f"echo ran >>{remote_folder}; head -c 200000 /dev/urandom")
    assert cluster.run(f"cat {remote_folder}") == "ran\n"


def test_keepalives_notice_a_silent_link(ssh, relay, kind):
    ssh.prepend("ServerAliveInterval 2", "ServerAliveCountMax 3", "ConnectTimeout 1")
    relay.blackhole()
    transport = ssh.open("cluster", kind)
    with pytest.raises(Unreachable, match="timed out"):
        transport.run("true")
    relay.restore()
    ssh.prepend("ConnectTimeout 30")
    transport.run("true")
    ssh.prepend("ConnectTimeout 1")
    relay.blackhole()
    with pytest.raises(Unreachable, match=r"was lost|timed out"):
        transport.run("true", timeout=200)


def test_a_slow_script_does_not_cost_the_connection(ssh, relay, kind):
    transport = ssh.open("cluster", kind)
    with pytest.raises(Unreachable, match=r"did not answer within 0\.3 s"):
        transport.run("sleep 5", timeout=0.3)
    assert transport.run("echo next").out == b"next\n"
    assert relay.connections == 1
