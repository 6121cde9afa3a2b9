"""A job's server, reached from this machine."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.cli.terminal import Terminal
from tests.harness import until
from tests.testbed.fixtures import TWO_FACTOR_CODE

SERVER = """
import http.server, socket

class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path.encode() + body[::-1])

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo)
print("See https://example.org/docs. Running at:")
print(f"  http://{socket.gethostname()}:{server.server_port}/lab?token=a1b2")
print(f"  http://127.0.0.1:{server.server_port}/")
server.serve_forever()
"""


def post(url, body):
    connection = HTTPConnection(url.hostname, url.port, timeout=60)
    connection.request("POST", f"{url.path}?{url.query}", body)
    return connection.getresponse().read()


def test_a_server_on_the_nodes_loopback_opens_here_until_its_job_ends(anywhere):
    anywhere.write("serve.py", SERVER)
    anywhere("run", "--", "python3", "serve.py")
    anywhere.reaches(1, "running")
    until(lambda: "127.0.0.1" in anywhere("logs", 1, code=None).stdout)
    with anywhere.start("forward", 1) as forward:
        try:
            url = urlsplit(forward.stdout.readline().strip())
            assert url.hostname == "127.0.0.1", forward.stderr.read()
            process = psutil.Process(forward.pid)
            heard = [c.laddr for c in process.net_connections() if c.status == "LISTEN"]
            assert heard == [("127.0.0.1", url.port)]
            bodies = [bytes(range(256)) * size for size in (1, 2000, 3, 500)]
            with ThreadPoolExecutor(4) as pool:
                answers = list(pool.map(lambda body: post(url, body), bodies))
            assert answers == [b"/lab?token=a1b2" + body[::-1] for body in bodies]
            helpers = process.children(recursive=True)
            anywhere("cancel", 1)
            assert forward.wait(100) == 0 and "has ended" in forward.stderr.read()
        finally:
            forward.kill()
    assert not any(each.is_running() for each in helpers)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", url.port))


def test_a_port_must_be_given_or_logged(jobterm):
    jobterm.reaches(jobterm.sh("sleep 600"), "running")
    assert "jobterm forward 1 PORT" in jobterm("forward", 1, code=2).stderr
    assert "not a port" in jobterm("forward", 1, "http", code=2).stderr
    jobterm("cancel", 1)
    assert "is cancelled" in jobterm("forward", 1, 8888, code=2).stderr


def test_the_console_opens_and_closes_a_forward(jobterm, tmux):
    jobterm.write("serve.py", SERVER)
    jobterm("run", "--", "python3", "serve.py")
    tmux.start(size=(160, 30))
    tmux.sees("1 running", "127.0.0.1")
    tmux("send-keys", "F")
    tmux.sees("is open")
    url = urlsplit(re.search(r"(http\S+) is open", tmux.screen())[1])
    assert post(url, b"ab") == b"/lab?token=a1b2ba"
    tmux("send-keys", "F")
    tmux.sees("Closed the way to 1")
    with pytest.raises(ConnectionRefusedError):
        post(url, b"")


@pytest.mark.cluster
def test_one_second_factor_serves_a_shell_and_a_forward_on_the_jump_host(jobterm, cluster):
    host, config = "cluster-far", jobterm.config.with_name("ssh_config")
    own = f"Host {host}\n  User student\n  ProxyJump cluster-2fa\n"
    config.write_text(own + Path(cluster.ssh_config).read_text())
    jobterm.use_cluster(config, host, more='backend = "slurm"')
    jobterm.write("serve.py", SERVER)
    try:
        with Terminal(jobterm, "shell", "--remote", host, "--memory", "100M") as terminal:
            terminal.answer("Password:", TWO_FACTOR_CODE)
            terminal.answer("This is job 1", "exec python3 serve.py")
            terminal.shows("Running at")
            terminal.shows("http://127.0.0.1")
            port = re.search(r"127.0.0.1:(\d+)", terminal.text)[1]
            with jobterm.start("forward", 1, port) as forward:
                url = urlsplit(forward.stdout.readline().strip())
                assert post(url, b"ab").endswith(b"ba"), forward.stderr.read()
                terminal.type("\x03")
                assert forward.wait(100) == 0
            assert terminal.text.count("Password:") == 1
        assert jobterm.reaches(1)["state"] in ("done", "failed")
    finally:
        jobterm("logout", host, code=None)
