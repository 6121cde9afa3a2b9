"""Codes, passphrases, agents and shared connections."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobterm.backends.transport import openssh
from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.backends.transport.connect import login, logout
from tests.backends.transport.helpers import User, wait_until
from tests.testbed.fixtures import TWO_FACTOR_CODE as CODE

GUARDED = "cluster-2fa"


@pytest.fixture
def short_folder():
    """A socket's path must be short, and pytest's folders are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder


@pytest.fixture
def locked_key(ssh, cluster, tmp_path):
    path = tmp_path / "locked"
    shutil.copy(cluster.key, path)
    subprocess.run(["ssh-keygen", "-qp", "-a1", "-P", "", "-N", "sesame", "-f", path], check=True)
    ssh.replace(cluster.key, path)


@pytest.mark.parametrize("kind", ["auto", "asyncssh", "openssh"])
def test_polls_stop_knocking_until_someone_logs_in(ssh, relay, kind):
    poller = ssh.open(GUARDED, kind)
    knocks = set()
    for transport in (poller, poller, ssh.open(GUARDED, kind)):
        with pytest.raises(LoginNeeded, match="Run `jobterm login cluster-2fa`"):
            transport.run("true")
        knocks.add(relay.connections)
    assert len(knocks) == 1

    user = User(CODE)
    login(GUARDED, GUARDED, user)
    login(GUARDED, GUARDED, user)
    assert poller.run("id -un").out == b"guarded\n"
    assert len(user.asked) == 1
    assert [logout(GUARDED, GUARDED), logout(GUARDED, GUARDED)] == [True, False]
    with pytest.raises(LoginNeeded):
        poller.run("true")


def test_a_code_typed_for_one_command_serves_other_processes(ssh):
    first = ssh.open(GUARDED, prompter=User(CODE))
    first.run("true")
    first.close()
    other = (
        "import sys; from jobterm.backends.transport.connect import open_transport as t;"
        f"print(t('{GUARDED}', '{GUARDED}').run('id -un').out, 'asyncssh' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", other]) == b"b'guarded\\n' False\n"


def test_parallel_callers_and_more_than_ten_sessions_ask_once(ssh):
    user = User(CODE)
    transports = [ssh.open(GUARDED, "openssh", user) for _ in range(3)] * 5
    with ThreadPoolExecutor(15) as pool:
        assert {r.code for r in pool.map(lambda t: t.run("sleep 0.5"), transports)} == {0}
    assert len(user.asked) == 1


def test_giving_up_once_is_enough_for_every_waiting_thread(ssh, kind):
    started = threading.Semaphore(0)
    user = User(thinking=lambda: [started.acquire(timeout=10) for _ in range(4)])
    transport = ssh.open(GUARDED, kind, user)

    def call(_):
        started.release()
        with pytest.raises(LoginNeeded, match="was cancelled"):
            transport.run("true")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(4)))
    assert len(user.asked) == 1


def test_a_jump_host_may_ask_too(ssh, kind):
    ssh.replace("ProxyJump cluster-neighbour", f"ProxyJump {GUARDED}")
    with pytest.raises(LoginNeeded):
        ssh.open("cluster-jump", kind).run("true")
    assert ssh.open("cluster-jump", kind, User(CODE)).run("id -un").out == b"student\n"


def test_an_empty_challenge_does_not_prompt(blank_ssh, odd_server, kind):
    server = odd_server(challenges=[[], ["Password: ", "Code \x1b[2J: "], []], banner=b"caf\xe9\n")
    with pytest.raises(LoginNeeded):
        blank_ssh.open("odd", kind).run("true")
    assert server.challenges_begun == 0
    user = User("right", "right")
    assert blank_ssh.open("odd", kind, user).run("true").code == 0
    assert len(user.asked) == 2
    assert "Code" in user.asked[1]
    assert "\x1b" not in user.asked[1]


def test_a_wrong_password_is_asked_again_then_refused(blank_ssh, odd_server, kind):
    password = " it's $a \\n é "
    odd_server(password=password)
    with pytest.raises(Unreachable, match="odd refused the login"):
        blank_ssh.open("odd", kind, User("1", "2", "3", password)).run("true")
    assert blank_ssh.open("odd", kind, User("1", password)).run("true").code == 0


@pytest.mark.parametrize("kind", ["auto", "asyncssh", "openssh"])
def test_an_encrypted_key(ssh, locked_key, kind):
    with pytest.raises(LoginNeeded, match="jobterm login cluster"):
        ssh.open("cluster", kind).run("true")
    user = User("wrong", "sesame")
    assert ssh.open("cluster", kind, user).run("true").code == 0
    assert ["passphrase" in question for question in user.asked] == [True, True]


def test_an_agent_spares_the_passphrase(ssh, cluster, locked_key, short_folder, kind, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", path := f"{short_folder}/agent")
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(lambda: openssh.is_listening(path))
            subprocess.run(["ssh-add", "-q", cluster.key], check=True)
            assert ssh.open("cluster", kind).run("true").code == 0
        finally:
            agent.terminate()


def test_the_users_own_master_is_joined_and_never_closed(ssh, relay, short_folder):
    ssh.prepend("ControlMaster auto", f"ControlPath {short_folder}/%C")
    plain = ["ssh", "-F", ssh.config, "cluster"]
    with subprocess.Popen([*plain, "-N"], stdin=subprocess.DEVNULL) as users:
        try:
            check = [*plain, "-O", "check"]
            wait_until(lambda: subprocess.run(check, capture_output=True).returncode == 0)
            transport = ssh.open("cluster")
            assert transport.run("true").code == 0
            login("cluster", "cluster", User())
            transport.close()
            assert not logout("cluster", "cluster")
            assert (relay.connections, users.poll()) == (1, None)
        finally:
            users.terminate()


def test_sockets_are_kept_only_in_a_private_folder(blank_ssh, short_folder, monkeypatch):
    monkeypatch.setattr("jobterm.backends.transport.openssh._TMP", short_folder)
    monkeypatch.setenv("XDG_RUNTIME_DIR", short_folder)
    for folder in (f"{short_folder}/jobterm-{os.getuid()}", f"{short_folder}/jobterm"):
        assert not logout("odd", "odd")
        assert os.stat(folder).st_mode & 0o777 == 0o700
        os.chmod(folder, 0o777)
    with pytest.raises(Unreachable, match="not private to you"):
        logout("odd", "odd")
