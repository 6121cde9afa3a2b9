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


def is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except OSError:
        return False


def is_work_tree(folder: str) -> bool:
    """In a submodule or a linked work tree, .git is a file."""
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))
