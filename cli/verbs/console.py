"""Open the console."""

import sys

from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.core.errors import BadInput

EXAMPLE = "jobterm --remote cluster"


def configure(parser: Parser) -> None:
    """Add nothing to the flags that every verb has."""


def run(call: Call, notice: str = "") -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the console needs a terminal: use `jobterm ls`, or see `jobterm --help`")
    from jobterm.tui.start import run_console

    return run_console(call.context, call.remotes, call.args.backend, notice)
