"""A throw-away account on the test bed, with a queue and a history that are its own."""

import base64
import random
import shlex
import subprocess
from importlib.util import find_spec
from pathlib import Path

from tests.testbed.fixtures import SCRIPT

_PACKAGES = ("jobterm", "tomli", "tomli_w", "psutil", "pathspec", "rich", "pygments", "pynvml")


class Account:
    def __init__(self, cluster, accounts="general,speech,capped"):
        """`accounts` are those in Slurm, the default first: see `tests/testbed/cluster`."""
        self._cluster = cluster
        uid = random.SystemRandom().randrange(100_000, 2_000_000_000)
        self.name, self.home = f"u{uid}", f"/home/u{uid}"
        # Without -l, the log of last logins becomes a sparse file of many gigabytes.
        cluster.root("useradd", "-l", "-m", "-N", "-s", "/bin/bash", "-u", str(uid), self.name)
        given = (f"Account={accounts}", f"DefaultAccount={accounts.partition(',')[0]}")
        cluster.root("sacctmgr", "-i", "add", "user", self.name, *given)
        self.write(".ssh/authorized_keys", Path(f"{cluster.key}.pub").read_text())
        self.run("mkdir bin")  # first on the login PATH

    def run(self, script, check=True):
        """The stdout of a script, in the account's home."""
        argv = ["runuser", "-u", self.name, "--", "sh", "-c", f"cd && {script}"]
        return self._cluster.root(*argv, check=check)

    def write(self, path, text):
        encoded, path = base64.b64encode(text.encode()).decode(), shlex.quote(path)
        self.run(
            f'mkdir -p "$(dirname {path})"; echo {encoded} | base64 -d >{path}; chmod 700 {path}'
        )

    def limit(self, account, *limits):
        """Set limits of this user's in a Slurm account, such as `MaxSubmitJobs=2`."""
        where = ("where", f"name={self.name}", f"account={account}")
        self._cluster.root("sacctmgr", "-i", "modify", "user", *where, "set", *limits)

    def wrap(self, command, script):
        """Put a script in front of one of Slurm's commands. In it, `real` runs that command."""
        self.write(
            f"bin/{command}", f'#!/bin/sh\nreal() {{ /usr/bin/{command} "$@"; }}\n{script}\n'
        )

    def ssh_config(self, base, folder):
        """A config in which the host `cluster` is this account."""
        path = Path(folder, "ssh_config")
        path.write_text(f"Host cluster\n  User {self.name}\n{Path(base).read_text()}")
        return str(path)

    def install_jobterm(self):
        """Copy this checkout and its libraries in, for use on the login node with no SSH."""
        self.run("mkdir lib")
        sources = ["--exclude=tomli/*.so"]  # built for this Python, and optional
        for name in _PACKAGES:
            spec = find_spec(name)
            path = (
                Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            )
            sources += ["-C", str(path.parent), path.name]
        archive = subprocess.run(["tar", "-ch", *sources], capture_output=True, check=True).stdout
        unpack = ["runuser", "-u", self.name, "--", "tar", "-xC", f"{self.home}/lib"]
        subprocess.run([SCRIPT, "root", *unpack], input=archive, check=True)
        self.write("bin/jobterm", '#!/bin/sh\nPYTHONPATH=~/lib exec python3 -m jobterm "$@"\n')

    def close(self):
        self._cluster.root("scancel", f"--user={self.name}", check=False)
        self._cluster.root("sacctmgr", "-i", "delete", "user", self.name, check=False)
        self._cluster.root("userdel", "-f", "-r", self.name, check=False)
