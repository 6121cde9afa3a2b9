"""Codes, passphrases, agents and shared connections."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobterm.backends.transport import askpass, openssh
from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.backends.transport.connect import login, logout
from jobterm.backends.transport.target import Target
from tests.backends.transport.helpers import User, wait_until
from tests.testbed.fixtures import TWO_FACTOR_CODE as CODE

GUARDED = "cluster-2fa"
VISIT = "To sign in, visit https://login.example.org/a/1f"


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


@pytest.mark.parametrize("kind", ["auto", "asyncssh"])
@pytest.mark.parametrize("jumps", [GUARDED, f"{GUARDED},cluster-neighbour"])
def test_a_jump_hosts_code_may_take_longer_than_the_connect_timeout(ssh, kind, jumps):
    ssh.replace("ProxyJump cluster-neighbour", f"ProxyJump {jumps}")
    with pytest.raises(LoginNeeded, match="needs a password or a code"):
        ssh.open("cluster-jump", kind).run("true")
    ssh.prepend("Host cluster-jump cluster-neighbour", "ConnectTimeout 3")
    user = User(CODE, thinking=lambda: time.sleep(3.1))
    assert ssh.open("cluster-jump", kind, user).run("id -un").out == b"student\n"
    assert (len(user.asked), user.told) == (1, [])


@pytest.mark.parametrize("kind", ["auto", "openssh"])
@pytest.mark.parametrize("way", ["ProxyJump odd", "ProxyCommand ssh -F {} -W %h:%p odd"])
def test_a_poll_sends_no_push_through_a_jump_host(blank_ssh, odd_server, kind, way):
    server = odd_server(challenges=["Pushed a login request to your phone"])
    blank_ssh.prepend("Host behind", way.format(blank_ssh.config))
    with pytest.raises(LoginNeeded, match="Run `jobterm login behind`"):
        blank_ssh.open("behind", kind).run("true")
    assert server.challenges_begun == 0


@pytest.mark.parametrize("kind", ["auto", "asyncssh", "openssh"])
@pytest.mark.parametrize("habit", [{"banner": VISIT}, {"challenges": [VISIT]}])
def test_what_a_login_waits_for_is_shown(blank_ssh, odd_server, kind, habit):
    user = User()
    odd_server(**habit).approved = lambda: user.told
    assert blank_ssh.open("odd", kind, user).run("true").code == 0
    assert (user.asked, user.told) == ([], [f"odd: {VISIT}"])


def test_a_banner_is_shown_only_with_a_question(blank_ssh, odd_server, kind):
    odd_server(banner="Your code comes by text message\n", challenges=[["Code: "]])
    user = User("right")
    blank_ssh.open("odd", kind, user).run("true")
    assert "by text message" in "".join(user.asked + user.told)


def test_a_request_to_touch_a_key_is_shown(tmp_path):
    """A shell stands in for ssh with a security key, which tells its helper in this way."""
    user, touch = User(), "Confirm user presence for key ED25519-SK"
    waits = f"until [ -e {tmp_path}/touched ]; do sleep 0.05; done"
    user.tell = lambda notice: (tmp_path / "touched").write_text(notice)
    argv = ["sh", "-c", f'SSH_ASKPASS_PROMPT=none "$SSH_ASKPASS" "{touch}"; {waits}']
    assert askpass.run_asking(argv, askpass.User("odd", user, may_ask=False), tmp_path)[0] == 0
    assert (tmp_path / "touched").read_text() == f"odd: {touch}"


def test_no_key_is_offered_where_the_config_says_so(ssh, kind):
    ssh.prepend("PubkeyAuthentication no")
    with pytest.raises(Unreachable, match="refused the login"):
        ssh.open("cluster", kind).run("true")


def test_a_shared_login_lasts_as_long_as_the_config_says(jobterm, cluster):
    jobterm.use_cluster(cluster.ssh_config, more='keep_login = "1s"')
    jobterm("login", "cluster")
    path = openssh.socket_path(Target("cluster", "cluster", cluster.ssh_config, str(jobterm.home)))
    wait_until(lambda: not os.path.exists(path))
    assert "no connection open" in jobterm("logout", "cluster").stderr


def test_importing_asyncssh_starts_no_program():
    audit = "lambda event, _: event == 'subprocess.Popen' and print('started')"
    code = f"import sys; sys.addaudithook({audit}); import jobterm.backends.transport.async_loop"
    assert subprocess.check_output([sys.executable, "-c", code]) == b""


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
