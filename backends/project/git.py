"""Asking git about a work tree, without taking its locks."""

import os
import subprocess

# Set inside a git hook, these would point every question at that hook's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def start(folder: str, *arguments: str, index: str = "") -> "subprocess.Popen[bytes]":
    """Start git in a folder, with its output piped. Raises OSError where there is no git."""
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    return subprocess.Popen(
        ["git", "--no-optional-locks", "-C", folder, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=env | ({"GIT_INDEX_FILE": index} if index else {}),
    )


def ask(folder: str, *arguments: str, index: str = "") -> str | None:
    """Run git and return what it prints. None if it is missing, or fails."""
    try:
        with start(folder, *arguments, index=index) as git:
            out, _ = git.communicate()
    except OSError:
        return None
    return os.fsdecode(out) if git.returncode == 0 else None


def list_files(folder: str, *options: str) -> list[str] | None:
    """What `git ls-files` names in a work tree's root. None if its index cannot be read."""
    listed = ask(folder, "ls-files", "-z", *options)
    if listed is None:
        listed = _list_by_index(folder, options)
    return None if listed is None else listed.split("\0")[:-1]


def _list_by_index(folder: str, options: tuple[str, ...]) -> str | None:
    """List the files of a repository that git refuses, such as another user's.

    Git distrusts its config, which can name programs to run. An empty repository that borrows
    only the index and the ignore rules gives the same list, and never reads that config.
    """
    import tempfile

    index, rules = (os.path.join(folder, ".git", name) for name in ("index", "info/exclude"))
    if not os.path.isfile(index):
        return None
    if "--exclude-standard" in options and os.path.isfile(rules):
        options = (f"--exclude-from={rules}", *options)
    with tempfile.TemporaryDirectory() as empty:
        ask(empty, "init", "--quiet", "--bare", "--template=")
        borrowing = (f"--git-dir={empty}", "--work-tree=.")
        return ask(folder, *borrowing, "ls-files", "-z", *options, index=index)
