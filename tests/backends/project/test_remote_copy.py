"""What travels to a remote, and what a broken connection leaves there."""

import hashlib
import os

import pytest

from jobterm.backends.project import upload
from jobterm.backends.project.freeze import freeze
from jobterm.backends.transport.base import Unreachable
from tests.backends.project.helpers import write


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(upload, "PIECE", 200_000)


def test_only_changes_travel(there, relay, project):
    large = os.urandom(500_000)
    write(project, {"a.py": "1", "blob": large, "data/large": large, "data/small": large[:90_000]})
    seen = []
    there.freeze(project, lambda *step: seen.append(step), inputs=("data",))
    assert seen == sorted(seen)
    assert seen[-1] == (1_090_001, 1_090_001)

    write(project, {"a.py": "2", "data/added": "3"})
    before = relay.sent
    folder = there.freeze(project, inputs=("data",)).folder
    assert relay.sent - before < 50_000
    assert there.sh(folder, "cat a.py data/added") == "23"
    sums = there.sh(folder, "sha256sum blob data/large")
    assert sums.count(hashlib.sha256(large).hexdigest()) == 2


def test_a_small_edit_and_its_undoing_arrive_though_the_tree_is_not_packed_again(there, project):
    write(project, {"a.py": "1", "b.py": "1", **{f"{n}": bytes(150_000) for n in range(20)}})
    there.freeze(project)
    packed = there.sh(there.root, "cksum sync/*")
    (project / "b.py").unlink()
    for text in "21":
        write(project, {"a.py": text})
        assert there.sh(there.freeze(project).folder, "cat *.py") == text
    assert there.sh(there.root, "cksum sync/*") == packed


def test_a_large_file_is_kept_apart_and_no_job_can_alter_anothers(there, relay, project):
    name, content = "it's/a blob", os.urandom(300_000)
    write(project, {name: content})
    (project / name).chmod(0o750)
    look = "stat -c '%a %Y %h' it*/*; cat it*/* | sha256sum"
    first = there.freeze(project).folder
    as_sent, before = there.sh(first, look), relay.sent
    assert as_sent.startswith("750 ") and hashlib.sha256(content).hexdigest() in as_sent
    second = there.freeze(project).folder
    there.sh(second, "echo scribble | tee it*/*")
    assert [there.sh(each, look) for each in (first, there.freeze(project).folder)] == [as_sent] * 2
    assert relay.sent - before < 100_000
    assert int(there.sh(there.root, "wc -c sync/*.tar").split()[0]) < 100_000

    there.sh(there.root, "truncate -s 5 sync/*.large/*")
    assert there.sh(there.freeze(project).folder, look) == as_sent
    write(project, {name: content * 2})
    there.freeze(project)
    assert there.sh(there.root, "cat sync/*.large/* | wc -c") == "600000\n"
    write(project, {name: "small"})
    assert there.sh(there.freeze(project).folder, "cat it*/*") == "small"
    assert there.sh(there.root, "ls sync/*.large") == ""


def test_an_input_is_sent_again_when_edited_or_purged(there, project):
    write(project, {"data/edited": "1", "data/purged": "p", "table.csv": "t"})
    os.utime(project / "data/edited", (1000.25, 1000.25))
    inputs = ("data", "table.csv")
    there.sh(there.freeze(project, inputs=inputs).source_dir, "rm data/purged")
    write(project, {"data/edited": "2"})
    os.utime(project / "data/edited", (1000.75, 1000.75))
    assert there.sh(there.freeze(project, inputs=inputs).folder, "cat data/* table.csv") == "2pt"


def test_an_input_may_exist_on_the_remote_alone(there, project):
    there.sh(there.freeze(project).source_dir, "mkdir data; printf far >data/x")
    assert there.sh(there.freeze(project, inputs=("data",)).folder, "cat data/x") == "far"


def test_old_results_are_not_sent_along(there, project):
    write(project, {"results/1.json": "old"})
    assert there.sh(there.freeze(project, outputs=("results",)).folder, "ls results/") == ""


@pytest.mark.parametrize("count", [100, 150_000, 450_000])
def test_a_cut_leaves_no_copy_and_spoils_no_later_one(there, relay, project, count):
    write(project, {"a": "1"})
    first = there.freeze(project)
    content = os.urandom(500_000)
    write(project, {"a": "2", "blob": content})
    request = there.request(project)
    relay.cut_after(count)
    with pytest.raises(Unreachable):
        freeze(there.transport, request)
    relay.restore()
    assert there.sh(there.root, "ls snapshots").split() == [os.path.basename(first.folder)]
    folder = freeze(there.transport, request).folder
    assert hashlib.sha256(b"2" + content).hexdigest() in there.sh(folder, "cat a blob | sha256sum")


def test_ctrl_c_while_connecting_does_not_connect_again(there, project, monkeypatch):
    request, scripts = there.request(project), []

    def interrupted(script, **_):
        scripts.append(script)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(there.transport, "run", interrupted)
        freeze(there.transport, request)
    assert len(scripts) == 1


def test_a_damaged_record_of_the_last_copy_costs_only_time(there, project):
    write(project, {"a": "1", "b": "x" * 20_000})
    there.freeze(project)
    there.sh(there.root, "truncate -s 3000 sync/*.tar")
    assert there.sh(there.freeze(project).folder, "cat a b | wc -c") == "20001\n"


def test_a_file_edited_during_the_upload_is_recorded_as_it_was_sent(there, project):
    write(project, {"a": os.urandom(300_000), "b": "listed"})
    there.freeze(project, lambda *_: write(project, {"b": "edited"}))
    write(project, {"b": "listed"})
    assert there.sh(there.freeze(project).folder, "cat b") == "listed"
