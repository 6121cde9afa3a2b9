"""Which folder is the project."""

import os

from jobterm.core.errors import BadInput


def current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise BadInput("the current folder has been deleted: cd to one that exists") from None


def find_project(cwd: str) -> str:
    """The root of the git work tree around `cwd`, else `cwd` itself.

    A repository at the home folder holds dotfiles and credentials, so the search stops below it.
    """
    folder = cwd = os.path.abspath(cwd)
    while not is_work_tree(folder):
        folder, name = os.path.split(folder)
        if not name or is_home(folder) or is_home(os.path.join(folder, name)):
            return cwd
    return folder


def head_commit(project: str) -> str:
    """Read the commit that is checked out, if that takes no git process. Otherwise it is empty."""
    try:
        with open(f"{project}/.git/HEAD", "rb") as file:
            head = file.read(1000).strip()
        if head.startswith(b"ref: "):
            with open(f"{project}/.git/{os.fsdecode(head[5:])}", "rb") as file:
                head = file.read(100).strip()
    except (OSError, ValueError):
        return ""
    return head.decode() if head.isalnum() else ""


def is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except OSError:
        return False


def is_work_tree(folder: str) -> bool:
    """Tell whether a folder is a work tree's root. A submodule's or linked one's .git is a file."""
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))
