"""Hosts on which jobs could not be followed are refused, rather than have them called lost."""

import os

import pytest

from jobterm.backends.hosts.calls import by_host, parts_of
from jobterm.backends.hosts.probe import probe
from jobterm.backends.transport.connect import LocalTransport
from jobterm.backends.transport.files import checked
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Job


class WithoutProc(LocalTransport):
    def run(self, script, **options):
        return super().run(script.replace("/proc/", "/no-proc/"), **options)


def refusals(transport):
    [script] = by_host((part, ":") for part in parts_of(Job(id=1))).values()
    with pytest.raises(ActionFailed) as running:
        checked(transport, script, "run jobs")
    with pytest.raises(ActionFailed) as looking:
        probe(transport, "me")
    return {str(each.value).partition(": ")[2] for each in (running, looking)}


def test_a_host_that_is_not_linux():
    assert refusals(WithoutProc()) == {"a plain host must run Linux"}


def test_a_host_whose_grep_cannot_read_a_command_line(tmp_path, monkeypatch):
    (tmp_path / "grep").write_text("#!/bin/sh\necho 'grep: unrecognized option: z' >&2; exit 2")
    (tmp_path / "grep").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert refusals(LocalTransport()) == {"its grep has no -z: install GNU grep there"}
