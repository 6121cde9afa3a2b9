"""Let held jobs start."""

from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.verbs.hold import hold_or_release

EXAMPLE = """jobterm release 42 43
jobterm release --all"""


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.switch("--all", "end a `hold --all`; if there is none, release each job that you held")


def run(call: Call) -> int:
    return hold_or_release(call, hold=False)
