"""Let paused jobs go on."""

from jobterm.actions.control import unpause
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report

EXAMPLE = "jobterm unpause 41"


def configure(parser: Parser) -> None:
    parser.takes_jobs()


def run(call: Call) -> int:
    return report(call, unpause(call.context, call.selected()), "Unpaused")
