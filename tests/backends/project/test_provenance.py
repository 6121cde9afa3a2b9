import os

from jobterm.backends.project import provenance
from jobterm.backends.project.provenance import describe_code
from jobterm.backends.project.root import find_project
from tests.backends.project.helpers import commit_all, git, write


def test_the_project_is_the_git_root_or_else_the_folder(project, tmp_path):
    write(project, {"a/b/c": "x"})
    assert find_project(str(project / "a/b")) == str(project / "a/b")
    commit_all(project)
    assert find_project(str(project / "a/b")) == str(project)
    git(project, "worktree", "add", "-q", str(tmp_path / "linked"))
    assert find_project(str(tmp_path / "linked/a")) == str(tmp_path / "linked")


def test_nothing_is_known_without_a_commit(project):
    assert describe_code(str(project)) is None
    git(project, "init", "-q")
    assert describe_code(str(project)) is None


def test_commit_and_diff_rebuild_the_code_and_the_index_is_untouched(project, tmp_path):
    write(project, {"edited": "1\n", "touched": "1\n", "binary": b"\0\1"})
    commit_all(project)
    write(project, {"edited": "2\n", "binary": b"\0\2"})
    os.utime(project / "touched", (1, 1))
    index = (project / ".git/index").stat()
    commit, diff = describe_code(str(project))
    assert (project / ".git/index").stat().st_mtime_ns == index.st_mtime_ns
    assert commit == git(project, "rev-parse", "HEAD")

    git(tmp_path, "clone", "-q", str(project), "clone")
    write(tmp_path, {"patch": diff})
    git(tmp_path / "clone", "apply", "../patch")
    assert (tmp_path / "clone/edited").read_text() == "2\n"
    assert (tmp_path / "clone/binary").read_bytes() == b"\0\2"


def test_a_huge_diff_is_cut_and_says_so(project, monkeypatch):
    monkeypatch.setattr(provenance, "LONGEST_DIFF", 1000)
    write(project, {"a": ""})
    commit_all(project)
    write(project, {"a": "line\n" * 100_000})
    diff = describe_code(str(project)).diff
    assert len(diff) < 1100
    assert b"cut here" in diff


def test_untracked_code_is_recorded_within_a_limit(project, tmp_path, monkeypatch):
    monkeypatch.setenv("JOBTERM_HOME", str(project / "state"))
    write(project, {".gitignore": "ignored.py"})
    commit_all(project)
    code = {"model.py": "a\n\nb\n", 'new/it\'s "é".sh': "no end", "empty.py": "", "c.yaml": "\r\n"}
    others = ["ignored.py", "out.csv", ".env", "state/a.toml", "runs/20260101_000000_1_a/job.toml"]
    write(project, code | dict.fromkeys(others, "x") | {"huge.py": "#" * (2 << 20)})
    diff = describe_code(str(project)).diff
    assert b"too large to record: huge.py" in diff

    git(tmp_path, "clone", "-q", str(project), "clone")
    write(tmp_path, {"patch": diff})
    clone = tmp_path / "clone"
    git(clone, "apply", "../patch")
    assert {name: (clone / name).read_bytes().decode() for name in code} == code
    assert not any((clone / name).exists() for name in [*others, "huge.py"])
