"""Shell code that ships in the `sh/` folder beside a backend's modules."""

import os
from functools import cache


@cache
def whole_file(name: str, beside: str) -> str:
    with open(os.path.join(os.path.dirname(beside), "sh", name), encoding="utf-8") as file:
        return file.read()


@cache
def shell_file(name: str, beside: str = __file__) -> str:
    """`sh/NAME.sh` without its comment lines, for the scripts that need its functions."""
    lines = whole_file(f"{name}.sh", beside).splitlines(keepends=True)
    return "".join(line for line in lines if line.strip() and not line.lstrip().startswith("#"))
