import os
import shlex

import pytest

from jobterm.backends.transport.connect import LocalTransport
from jobterm.backends.transport.files import checked, existing, pack, read_spans
from jobterm.core.errors import ActionFailed
from jobterm.core.spans import Span

ODD = "it's a\n$(log) | *"


class Counting:
    def __init__(self, transport):
        self.transport, self.remote, self.calls = transport, transport.remote, 0

    def run(self, script, **options):
        self.calls += 1
        return self.transport.run(script, **options)


@pytest.fixture(params=["", pytest.param("cluster", marks=pytest.mark.cluster)])
def place(request, tmp_path):
    """A transport, and a folder on its machine that holds some files."""
    transport, folder = LocalTransport(), str(tmp_path)
    if request.param:
        folder = request.getfixturevalue("remote_folder")
        transport = request.getfixturevalue("ssh").open("cluster", "asyncssh")
    files = {ODD: b"0123456789", "empty": b"", "d/run": b"#!/bin/sh\n\0\xff\n"}
    script = f"mkdir -p {folder}; cd {folder}; tar -xzf - && mkfifo fifo && touch -d @99 empty"
    checked(transport, script, "unpack", data=pack(files))
    return Counting(transport), folder


def test_spans(place):
    transport, folder = place
    cases = {
        (0, 4, False): (b"0123", 0),
        (4, 99, False): (b"456789", 4),
        (10, 4, False): (b"", 10),
        (11, 4, False): (b"0123", 0),
        (2, 3, True): (b"789", 7),
        (8, 3, True): (b"89", 8),
        (11, 3, True): (b"789", 7),
        (3, 0, False): (b"", 3),
    }
    chunks = read_spans(transport, [Span(f"{folder}/{ODD}", *case) for case in cases] * 15)
    assert [chunk[:3] for chunk in chunks] == [(*found, 10) for found in cases.values()] * 15
    assert transport.calls == bool(transport.remote)


def test_only_regular_files_are_read(place):
    transport, folder = place
    names = ["missing", "d", "fifo", "empty", "d/run"]
    *others, empty, binary = read_spans(transport, [Span(f"{folder}/{n}", 0, 99) for n in names])
    assert others == [None, None, None]
    assert empty == (b"", 0, 0, 99)
    assert binary.data == b"#!/bin/sh\n\0\xff\n"


def test_existing(place):
    transport, folder = place
    there = {f"{folder}/{ODD}", f"{folder}/d", "~", "~/."}
    assert existing(transport, [*there, f"{folder}/*", "-n", ""]) == there
    assert transport.calls == bool(transport.remote)


def test_packed_files_are_private(place):
    transport, folder = place
    modes = transport.run(f"cd {shlex.quote(folder)}; stat -c %a empty d d/run").out
    assert modes.split() == [b"600", b"700", b"700"]


def test_a_failure_is_one_line_with_no_escapes():
    with pytest.raises(ActionFailed) as caught:
        checked(LocalTransport(), r"printf 'disk \033full\nmore' >&2; exit 1", "save")
    assert str(caught.value) == "Cannot save on this machine: disk full"


def test_relative_paths_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", os.fspath(tmp_path))
    (tmp_path / "log").write_text("x")
    chunks = read_spans(LocalTransport(), [Span("log", 0, 9), Span("~/log", 0, 9)])
    assert [chunk.data for chunk in chunks] == [b"x", b"x"]
