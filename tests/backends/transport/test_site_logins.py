"""Kerberos and SSH certificates, against a real KDC and a real sshd in the test bed."""

import socket
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from jobterm.backends.transport.base import Unreachable
from tests.backends.transport.helpers import User


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def keygen(*arguments):
    subprocess.run(["ssh-keygen", "-q", *arguments], check=True)


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    here = tmp_path_factory.mktemp("site")
    there, port = f"/var/tmp/site-{uuid.uuid4().hex[:12]}", free_port()
    keygen("-t", "ed25519", "-N", "", "-f", here / "authority")
    script = Path(__file__).with_name("site_logins.sh").read_text()
    authority = (here / "authority.pub").read_text()
    try:
        cluster.root("sh", "-c", script, "sh", there, str(free_port()), str(port), authority)
        files = Path(cluster.key).with_name("root") / there[1:]
        yield SimpleNamespace(port=port, authority=here / "authority", files=files)
    finally:
        cluster.root("sh", "-c", f"kill $(cat {there}/*.pid); rm -r {there}", check=False)


@pytest.fixture
def ssh(blank_ssh, site, cluster, tmp_path):
    keygen("-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    blank_ssh.known_hosts.write_text(f"[127.0.0.1]:{site.port} {cluster.host_key}\n")
    blank_ssh.prepend(
        "HostName 127.0.0.1",
        f"Port {site.port}",
        f"IdentityFile {tmp_path}/key",
        f'UserKnownHostsFile "{blank_ssh.known_hosts}"',
    )
    return blank_ssh


@pytest.mark.parametrize("kind", ["auto", "openssh"])
def test_a_kerberos_ticket_logs_in_with_nobody_there(ssh, site, kind, monkeypatch, tmp_path):
    ssh.prepend("User student", "GSSAPIAuthentication yes")
    monkeypatch.setenv("KRB5_CONFIG", str(site.files / "krb5.conf"))
    monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "none"))
    with pytest.raises(Unreachable, match="Run `kinit`"):
        ssh.open("site", kind, User()).run("true")
    monkeypatch.setenv("KRB5CCNAME", str(site.files / "ticket"))
    assert ssh.open("site", kind).run("id -un").out == b"student\n"


@pytest.mark.parametrize("named", [False, True])
def test_a_certificate_logs_in_until_it_expires(ssh, site, kind, named, tmp_path):
    def sign(validity):
        keygen("-s", site.authority, "-I", "me", "-n", "neighbour", "-V", validity, key)
        if named:
            (tmp_path / "key-cert.pub").rename(tmp_path / "certificate")

    key = tmp_path / "key.pub"
    ssh.prepend("User neighbour", *[f"CertificateFile {tmp_path}/certificate"] * named)
    sign("-2h:-1h")
    with pytest.raises(Unreachable, match="your key, certificate or code"):
        ssh.open("site", kind).run("true")
    sign("-1h:+1h")
    assert ssh.open("site", kind).run("id -un").out == b"neighbour\n"
