"""What `run` promises, on this machine and on every kind of host."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobterm.backends.transport.base import Result, Unreachable
from jobterm.backends.transport.connect import LocalTransport
from jobterm.backends.transport.wire import BOOT, Exchange
from tests.backends.transport.helpers import User, wait_until
from tests.testbed.fixtures import HOSTS, TWO_FACTOR_CODE


def check_contract(transport):
    data = bytes(range(256)) * 2000
    script = "cat; printf %s 'it'\\''s ! \\ $x é' >&2; exit 255"
    assert transport.run(script, data=data) == Result(255, data, "it's ! \\ $x é".encode())
    assert transport.run('[ "$PWD" = "$HOME" ] && cat') == Result(0, b"", b"")
    assert transport.run("if then").code == 2
    assert transport.run("exec echo last") == Result(0, b"last\n", b"")
    assert transport.run("true", data=data).code == 0
    assert transport.run(f"# {'x' * 500_000}\ncat", data=b"after").out == b"after"
    secret = os.urandom(8).hex()
    arguments = transport.run(f"secret={secret}; cat /proc/[0-9]*/cmdline").out
    assert b"_loader" in arguments
    assert secret.encode() not in arguments


def test_on_this_machine():
    check_contract(LocalTransport())


@pytest.mark.parametrize("host", HOSTS)
def test_on_each_host_over_one_connection(ssh, relay, host, kind):
    user = User(TWO_FACTOR_CODE)
    transport = ssh.open(host, kind, user)
    assert relay.connections == 0
    assert transport.run("command -v sbatch") == Result(0, b"/usr/bin/sbatch\n", b"")
    connections = relay.connections
    check_contract(transport)
    assert relay.connections == connections
    assert len(user.asked) == (host == "cluster-2fa")
    assert all(host in question for question in user.asked)


def test_no_part_of_a_cut_script_runs():
    request = Exchange("echo ran\n" + ": padding\n" * 20, b"").request
    for length in [*range(0, len(request), 23), len(request) - 1]:
        done = subprocess.run(["sh", "-c", BOOT], input=request[:length], capture_output=True)
        assert b"ran" not in done.stdout


def test_a_cut_answer_is_no_answer():
    exchange = Exchange("echo out; exit 12", b"")
    done = subprocess.run(["sh", "-c", BOOT], input=exchange.request, capture_output=True)
    assert exchange.result(b"hi" + done.stdout + b"bye", done.stderr) == Result(12, b"out\n", b"")
    assert not any(exchange.result(done.stdout[:n], b"") for n in range(len(done.stdout)))


def test_a_local_script_that_overruns_is_ended(tmp_path):
    os.mkfifo(tmp_path / "never")
    with pytest.raises(Unreachable, match=r"took over 0\.2 s"):
        LocalTransport().run(f"cat {tmp_path}/never", timeout=0.2)

    def reader_is_gone():
        try:
            os.close(os.open(tmp_path / "never", os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return True

    wait_until(reader_is_gone)


def test_the_login_environment_is_used_but_the_login_shell_starts_once(
    blank_ssh, odd_server, tmp_path, kind
):
    (tmp_path / ".bash_profile").write_text(
        "echo chatter; echo once >>~/logins; cd /\n"
        'export PATH=/opt/slurm/bin:$PATH SLURM_CONF="it\'s\ntwo lines"\n'
    )
    server = odd_server()
    transport = blank_ssh.open("odd", kind)
    for _ in range(3):
        out = transport.run('printf "%s|" "${PATH%%:*}" "$SLURM_CONF" "$PWD"').out
        assert out.decode() == f"/opt/slurm/bin|it's\ntwo lines|{tmp_path}|"
    assert (tmp_path / "logins").read_text() == "once\n"
    assert len(set(server.commands)) == 1


@pytest.mark.parametrize("profile", ["exit 1", "read answer", "exec sh"])
def test_a_wayward_login_profile_does_not_stop_scripts(blank_ssh, odd_server, tmp_path, profile):
    (tmp_path / ".bash_profile").write_text(profile)
    odd_server()
    assert blank_ssh.open("odd").run("cat", data=b"mine") == Result(0, b"mine", b"")


def test_an_account_with_no_shell_is_quoted(blank_ssh, odd_server, tmp_path, kind):
    shell = tmp_path / "nologin"
    shell.write_text("#!/bin/sh\necho 'Your account has expired.'; exit 1")
    shell.chmod(0o755)
    odd_server(shell=str(shell))
    with pytest.raises(Unreachable, match=r"ended before it answered: Your account has expired\."):
        blank_ssh.open("odd", kind).run("true")


def test_a_config_for_interactive_use_does_no_harm(ssh, kind):
    ssh.prepend("RequestTTY force", "RemoteCommand tmux attach", "Compression yes # a comment")
    assert ssh.open("cluster", kind).run("cat", data=b"a\r\n\x04") == Result(0, b"a\r\n\x04", b"")


def test_more_threads_than_sshd_has_sessions(ssh, relay, kind):
    transport = ssh.open("cluster", kind)
    with ThreadPoolExecutor(14) as pool:
        answers = pool.map(lambda n: transport.run(f"sleep 0.3; echo {n}").out, range(14))
        assert [int(answer) for answer in answers] == list(range(14))
    assert relay.connections == 1
