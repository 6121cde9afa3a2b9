"""Print jobs as a queue file, whose launch gives the same jobs. No secret is printed."""

import sys

from jobterm.actions.export import export
from jobterm.cli.call import Call
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note

EXAMPLE = "jobterm export 40-45 > again.toml"


def configure(parser: Parser) -> None:
    parser.takes_jobs()


def run(call: Call) -> None:
    rows = call.selected()
    if call.args.json:
        print_jobs(rows)
        return
    exported = export(call.context, rows)
    sys.stdout.write(exported.text)
    note(*exported.notes)
