"""Keeping the slots of several machines busy."""

import math
import time

from benchmarks.cases.cluster import running_bed
from benchmarks.queues import Jobterm
from benchmarks.report import Line

_HOSTS = ("a", "b", "c")  # each has two stand-in GPUs
_SLOTS = 2 * len(_HOSTS)
_SECONDS = 20


def pool(lab):
    """40 equal jobs over six slots on three machines"""
    cluster, count = running_bed(), max(lab.size(40), _SLOTS + 1)
    from tests.backends.hosts.end_to_end.lab import Lab as Hosts

    hosts = Hosts(cluster, lab.room().path, _HOSTS)
    lab.cleanup.callback(hosts.close)
    jobterm = Jobterm(lab, config="".join(f'[remote.{n}]\nbackend = "direct"\n' for n in _HOSTS))
    jobterm.room.env["JOBTERM_SSH_CONFIG"] = str(hosts.ssh_config)
    (project := jobterm.room.path / "project").mkdir()
    (project / "sweep.toml").write_text(
        f'[[job]]\ncommand = "sleep {_SECONDS} # {{n}}"\ngpus = 1\nsweep.n = "1..{count}"\n'
    )
    began = time.monotonic()
    jobterm("launch", project / "sweep.toml", "--remote", ",".join(_HOSTS), "--wait")
    took, ideal = time.monotonic() - began, math.ceil(count / _SLOTS) * _SECONDS
    work = f"{count} jobs of {_SECONDS} s on {_SLOTS} GPUs of a pool, until their results are home"
    yield Line(work, "s", took, "the ideal", ideal, 1.15)
