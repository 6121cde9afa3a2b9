"""Asking git about a work tree, without taking its locks."""

import os
import subprocess

# Set inside a git hook, these would point every question at that hook's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def start(folder: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Raises OSError where there is no git."""
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    return subprocess.Popen(
        ["git", "--no-optional-locks", "-C", folder, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=env,
    )


def list_files(folder: str, *options: str) -> list[str] | None:
    """None if git is missing, or will not read this repository."""
    try:
        with start(folder, "ls-files", "-z", *options) as git:
            out, _ = git.communicate()
    except OSError:
        return None
    return os.fsdecode(out).split("\0")[:-1] if git.returncode == 0 else None
