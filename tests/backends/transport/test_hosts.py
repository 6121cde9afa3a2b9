"""Host names, host keys, and the one line that each failure gets."""

import socket
import subprocess

import pytest

from jobterm.backends.transport import failures
from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.backends.transport.connect import open_transport
from jobterm.core.errors import BadInput
from tests.backends.transport.helpers import User


def failure(transport, kind=Unreachable):
    with pytest.raises(kind) as caught:
        transport.run("true")
    assert "\n" not in str(caught.value)
    return str(caught.value)


def new_key(algorithm="ssh-ed25519"):
    return asyncssh.generate_private_key(algorithm)


@pytest.mark.parametrize("host", ["-oProxyCommand=true", "a b", "a;b", "$(a)", "a\n", "me@-x"])
def test_a_host_name_is_never_an_option_or_shell(host):
    with pytest.raises(BadInput, match="not a host name"):
        open_transport("name", host)


def test_an_unknown_transport_is_refused():
    with pytest.raises(BadInput, match="auto, asyncssh, openssh"):
        open_transport("name", "host", kind="paramiko")


def test_a_missing_or_broken_config(blank_ssh):
    blank_ssh.prepend("HostName 127.0.0.1", "Bogus yes")
    assert "line 3: Bad configuration option" in failure(blank_ssh.open("odd"))
    blank_ssh.config.unlink()
    assert "JOBTERM_SSH_CONFIG names" in failure(blank_ssh.open("odd"))


def test_a_wrong_host(blank_ssh, kind, monkeypatch):
    """The resolver is stood in for, so that no query leaves this machine."""

    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    said = "ssh: Could not resolve hostname typo: Name or service not known\r\n"
    if kind == "asyncssh":
        message = failure(blank_ssh.open("typo", kind))
    else:
        message = str(failures.from_ssh("typo", said, could_ask=False))
    assert message.startswith("Cannot reach typo: no host is named typo.")


def test_a_closed_port(blank_ssh, kind):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        blank_ssh.prepend("HostName 127.0.0.1", f"Port {port}")
        message = failure(blank_ssh.open("odd", kind))
    assert message == f"Cannot reach odd: connection refused (127.0.0.1 port {port})."


@pytest.mark.parametrize("kind", ["auto", "asyncssh", "openssh"])
def test_a_refused_login(ssh, cluster, tmp_path, kind):
    new_key().write_private_key(tmp_path / "other")
    (tmp_path / "other").chmod(0o600)
    ssh.replace(cluster.key, tmp_path / "other")
    assert failure(ssh.open("cluster", kind, User())).startswith(
        "cluster refused the login as student."
    )


@pytest.mark.parametrize("hashed", ["yes", "no"])
def test_an_unknown_key_is_asked_about_and_remembered(ssh, kind, hashed):
    ssh.prepend(f"HashKnownHosts {hashed}")
    damaged = "damaged\n" if kind == "openssh" else "damaged-and-unfinished"
    ssh.known_hosts.write_text(damaged)
    assert "host key. Run `jobterm login cluster`" in failure(
        ssh.open("cluster", kind), LoginNeeded
    )
    assert "cancelled" in failure(ssh.open("cluster", kind, User(agrees=False)))
    assert ssh.known_hosts.read_text() == damaged

    user = User()
    assert ssh.open("cluster", kind, user).run("true").code == 0
    assert ["SHA256:" in question for question in user.asked] == [True]
    assert ("127.0.0.1" in ssh.known_hosts.read_text()) == (hashed == "no")
    plain_ssh = ["ssh", "-F", ssh.config, "-oBatchMode=yes", "cluster", "true"]
    assert subprocess.run(plain_ssh).returncode == 0


@pytest.mark.parametrize(
    ("checking", "algorithm"), [("ask", "ecdsa-sha2-nistp384"), ("no", "ssh-ed25519")]
)
def test_a_changed_key_is_refused_without_asking(ssh, relay, kind, checking, algorithm):
    ssh.prepend(f"StrictHostKeyChecking {checking}")
    known = f"[127.0.0.1]:{relay.port} {new_key(algorithm).export_public_key().decode()}"
    ssh.known_hosts.write_text(known)
    user = User()
    message = failure(ssh.open("cluster", kind, user))
    assert "host key of cluster has changed" in message
    assert f"ssh-keygen -f '{ssh.known_hosts}' -R '[127.0.0.1]:{relay.port}'" in message
    assert (user.asked, ssh.known_hosts.read_text()) == ([], known)


def test_a_revoked_key_is_refused(ssh, kind):
    ssh.known_hosts.write_text("@revoked " + ssh.known_hosts.read_text())
    assert "is revoked" in failure(ssh.open("cluster", kind, User()))


def test_a_jump_hosts_own_options_are_honoured(ssh, cluster, tmp_path):
    (tmp_path / "revoked").write_text(f"{cluster.host_key}\n")
    ssh.prepend("Host cluster-neighbour", f"RevokedHostKeys {tmp_path}/revoked")
    failure(ssh.open("cluster-jump"))


def test_strict_checking_is_honoured(ssh, kind):
    ssh.known_hosts.write_text("")
    ssh.prepend("StrictHostKeyChecking yes")
    assert "StrictHostKeyChecking is on" in failure(ssh.open("cluster", kind, User()))
    ssh.prepend("StrictHostKeyChecking accept-new")
    assert ssh.open("cluster", kind).run("true").code == 0


def test_a_proxy_command_runs_in_a_shell(ssh, relay, kind, monkeypatch):
    monkeypatch.setenv("PROXY_CONFIG", relay.ssh_config)
    ssh.prepend('ProxyCommand ssh -F "$PROXY_CONFIG" -W %h:%p cluster-neighbour')
    assert ssh.open("cluster", kind).run("id -un").out == b"student\n"
    assert relay.connections == 2


def test_it_connects_from_a_machine_with_no_ssh_command(ssh, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    assert ssh.open("cluster-jump").run("id -un").out == b"student\n"
    assert "Install the OpenSSH client" in failure(ssh.open("cluster", "openssh"))
