"""Tabulate jobs' parameters against the latest metrics in their logs."""

import math
import sys

from jobterm.actions.view.results import results, with_earlier_runs, with_metrics
from jobterm.cli.call import Call
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note, print_json
from jobterm.core.errors import BadInput
from jobterm.core.results import Group, as_csv, as_text

EXAMPLE = """jobterm results speech --group-by lr
jobterm results 40-69 --csv > results.csv"""


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument(
        "--group-by",
        action="append",
        default=[],
        metavar="P",
        help="mean and deviation over jobs that share these parameters: lr, or lr,width",
    )
    parser.switch("--csv", "print CSV that is safe to open in a spreadsheet")


def run(call: Call) -> None:
    args = call.args
    if args.csv and args.json:
        raise BadInput("--csv and --json are two formats: keep one")
    by = list(dict.fromkeys(name.strip() for word in args.group_by for name in word.split(",")))
    rows = with_metrics(call.context, with_earlier_runs(call.view, call.selected()))
    found = results(rows, by, split=args.csv)
    if not args.json:
        sys.stdout.write((as_csv if args.csv else as_text)(found.table))
    elif by:
        print_json([_group_object(group) for group in found.groups])
    else:
        print_jobs(rows)
    note(*found.notes)


def _group_object(group: Group) -> dict[str, object]:
    metrics = {
        name: {"mean": _finite(spread.mean), "std": _finite(spread.deviation), "n": spread.n}
        for name, spread in group.metrics.items()
    }
    ids = [row.id for row in group.jobs]
    return {"name": group.name, "params": group.params, "ids": ids, "metrics": metrics}


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
