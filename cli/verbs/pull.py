"""Fetch run folders, outputs and logs. It never deletes, and never overwrites a newer file.

It then names what else the jobs wrote where they ran; --all or --path brings that too.
"""

import os
from collections.abc import Sequence

from jobterm.actions.pull import EVERYTHING, advice, pull
from jobterm.cli.call import Call
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.terminal import complain, note, say
from jobterm.core.text import one_line
from jobterm.core.units import short_bytes

EXAMPLE = """jobterm pull speech
jobterm pull 41 --all
jobterm pull 41 --path 'ckpt/*.pt' --to ~/results"""
_SHOWN = 10


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument("--to", default="", metavar="DIR", help="default: the job's project")
    parser.switch("--all", "also whatever else the jobs wrote")
    parser.add_argument(
        "--path", action="append", default=[], metavar="GLOB", help="also what matches; repeatable"
    )


def run(call: Call) -> int:
    rows = call.selected()
    paths = [*(EVERYTHING if call.args.all else ()), *call.args.path]
    with CopyProgress() as progress:
        pulled = pull(call.context, rows, os.path.expanduser(call.args.to), progress, paths)
    if pulled.files:
        files = f"{pulled.files} file{'s' * (pulled.files > 1)} ({short_bytes(pulled.bytes)})"
        say(f"Pulled {files} into {', '.join(pulled.targets)}")
    elif not (pulled.problems or pulled.unfetched):
        say("Nothing new to pull.")
    if pulled.unfetched:
        say(one_line(advice(rows, pulled)))
    note(*_first(pulled.notes))
    for problem in _first(pulled.problems):
        complain(f"not pulled: {problem}")
    if call.args.json:
        print_jobs(rows)
    return 1 if pulled.problems else 0


def _first(lines: Sequence[str]) -> list[str]:
    return [*lines[:_SHOWN], *([f"and {len(lines) - _SHOWN} more"] if lines[_SHOWN:] else [])]
