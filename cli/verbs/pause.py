"""Freeze running jobs. They keep their GPUs, and their time limit stops counting."""

from jobterm.actions.control import pause
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report

EXAMPLE = "jobterm pause 41"


def configure(parser: Parser) -> None:
    parser.takes_jobs()


def run(call: Call) -> int:
    return report(call, pause(call.context, call.selected()), "Paused")
