"""The shell functions that most run scripts need.

A script holds them itself, unless its batch's folder has them in one file: they are four fifths of
its size, and a sweep has thousands of scripts.
"""

import os
import zlib
from functools import cache
from shlex import quote

from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.sh_files import shell_file

_FILES = ("listeners", "processes", "copier", "relay", "sample", "hook", "redirect")


@cache
def _hook() -> str:
    with open(os.path.join(os.path.dirname(__file__), "hook/sitecustomize.py")) as file:
        return file.read()


@cache
def hook_version() -> str:
    return f"{zlib.crc32(_hook().encode()):08x}"


@cache
def _definitions(name: str) -> str:
    text = f"print_hook() {{ printf %s {quote(_hook())}; }}\n" if name == "hook" else ""
    return shell_file(name) + text


def functions(name: str, options: ScriptOptions) -> str:
    """Define one file's functions, unless the script has read them from its library."""
    assert name in _FILES
    return "" if options.library else _definitions(name)


@cache
def library_text() -> str:
    return "".join(map(_definitions, _FILES))


@cache
def library_name() -> str:
    """Name the file by its text, so that no release changes it under another's jobs."""
    return f"library-{zlib.crc32(library_text().encode()):08x}.sh"
