"""Try the console on a throw-away state, with small trainings that really learn.

One of them diverges: read why, and press r to resume it from its checkpoint. A search stops the
points that fall behind: b shows them. Quitting stops them all and deletes their files.
"""

import sys

from jobterm.actions.demo.stage import staged
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.verbs import console
from jobterm.core.errors import BadInput

EXAMPLE = "jobterm demo"


def configure(parser: Parser) -> None:
    """Add nothing to the flags that every verb has."""


def run(call: Call) -> int:
    if call.args.remote or call.args.backend:
        raise BadInput("the demo runs on this machine alone: drop --remote and --backend")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the demo opens the console, which needs a terminal")
    with staged() as notice:
        try:
            return console.run(call, notice)
        finally:
            call.close()
