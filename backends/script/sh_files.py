"""The shell functions in `sh/`, which only the scripts that need them carry."""

import os
from functools import cache


@cache
def shell_file(name: str, beside: str = __file__) -> str:
    """`sh/NAME.sh` from the folder of the module `beside`, without its comment lines."""
    with open(os.path.join(os.path.dirname(beside), "sh", f"{name}.sh"), encoding="utf-8") as file:
        return "".join(line for line in file if line.strip() and not line.lstrip().startswith("#"))
