"""A connection uses only the algorithms that the SSH config allows."""

import shutil

import pytest

from jobterm.backends.transport.base import Unreachable

GCM = "aes256-gcm@openssh.com"


@pytest.fixture(params=["auto", "asyncssh", "without ssh"])
def connect(request, blank_ssh, monkeypatch):
    kind = request.param
    if kind == "without ssh":
        kind = "auto"
        monkeypatch.setattr(shutil, "which", lambda name: None)
    return lambda: blank_ssh.open("odd", kind).run("true")


def test_with_none_named_the_fastest_cipher_is_used(odd_server, connect):
    server = odd_server()
    connect()
    assert server.algorithms[0][0] == GCM


@pytest.mark.parametrize(
    ("ciphers", "cipher"), [(f"aes192-ctr,{GCM}", "aes192-ctr"), ("^aes128-ctr", "aes128-ctr")]
)
def test_ciphers_and_macs_are_tried_in_order(blank_ssh, odd_server, connect, ciphers, cipher):
    server = odd_server()
    blank_ssh.prepend(f"Ciphers {ciphers}", "MACs hmac-sha2-512,hmac-sha2-256")
    connect()
    assert set(server.algorithms) == {(cipher, "hmac-sha2-512")}


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("Ciphers -*-gcm@openssh.com", {"encryption_algs": [GCM]}),
        ("MACs hmac-sha2-512", {"encryption_algs": ["aes128-ctr"], "mac_algs": ["hmac-sha1"]}),
        ("KexAlgorithms curve25519-sha256", {"kex_algs": ["ecdh-sha2-nistp256"]}),
        ("HostKeyAlgorithms ecdsa-sha2-nistp256", {}),
    ],
)
def test_a_host_that_offers_none_of_them_is_refused(blank_ssh, odd_server, connect, line, offered):
    server = odd_server(**offered)
    blank_ssh.prepend(line)
    with pytest.raises(Unreachable, match="Cannot reach odd"):
        connect()
    assert server.algorithms == []


def test_an_old_cipher_can_be_allowed(blank_ssh, odd_server, connect):
    server = odd_server(encryption_algs=["aes128-cbc"])
    blank_ssh.prepend("Ciphers +aes128-cbc")
    connect()
    assert server.algorithms[0][0] == "aes128-cbc"


def test_ssh_takes_over_if_asyncssh_has_none_of_them(ssh):
    ssh.prepend("KexAlgorithms sntrup761x25519-sha512@openssh.com")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("asyncssh.kex._kex_algs", [b"curve25519-sha256"])
        with pytest.raises(Unreachable, match="asyncssh has none of the KexAlgorithms"):
            ssh.open("cluster", "asyncssh").run("true")
        assert ssh.open("cluster").run("true").code == 0
