"""Tabulate jobs' parameters against their metrics: the last ones, or those at their best."""

import sys
from collections.abc import Mapping, Sequence
from typing import TypeVar

from jobterm.actions.view.comparison import Query, Results, results
from jobterm.actions.view.curves import with_earlier_runs
from jobterm.cli.call import Call
from jobterm.cli.job_json import finite, job_object
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note, print_json
from jobterm.core.errors import BadInput
from jobterm.core.results import Entry, shown_value
from jobterm.core.tables import FORMATS

EXAMPLE = """jobterm results speech --best --top 5
jobterm results speech --best 'max acc' --mean --columns acc --format latex
jobterm results --where 'tag:paper since:30d' --csv > results.csv"""
T = TypeVar("T")


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.add_argument(
        "--best",
        nargs="?",
        const=True,
        default=False,
        metavar="GOAL",
        help="metrics at the step where the goal, or one such as 'max acc', was best; best first",
    )
    parser.add_argument(
        "--sort", default="", metavar="M", help="by this column, best first; or 'max M' or 'min M'"
    )
    parser.add_argument("--top", type=int, metavar="N", help="only the first N")
    parser.add_argument(
        "--columns", action="append", default=[], metavar="A,B", help="these; also time or commit"
    )
    parser.switch("--mean", "mean and deviation over jobs that differ only in their seed")
    parser.add_argument(
        "--group-by",
        action="append",
        default=[],
        metavar="P",
        help="mean and deviation over jobs that share these parameters: lr, or lr,width",
    )
    parser.add_argument("--format", choices=FORMATS, metavar="F", help=", ".join(FORMATS))
    parser.switch("--csv", "print CSV that is safe to open in a spreadsheet")


def run(call: Call) -> None:
    args = call.args
    formats = {args.format, args.csv and "csv", args.json and "json"} - {None, False}
    if len(formats) > 1:
        raise BadInput(f"{' and '.join(sorted(formats))} are different formats: keep one")
    if not call.names_jobs and isinstance(args.best, str) and " " not in args.best:
        args.jobs, args.best = [args.best], True  # as in `results --best speech`
    if not call.names_jobs:
        raise BadInput("name the jobs, as in `jobterm results last`, or use --where")
    by, columns = _names(args.group_by), _names(args.columns)
    query = Query(args.best, args.sort, args.top, columns, by, args.mean)
    query.checked_goal()
    rows = with_earlier_runs(call.view, call.selected(allow_none=True))
    found = results(call.context, rows, query)
    if args.json:
        print_json(_objects(found, query))
    else:
        form = formats.pop() if formats else "text"
        sys.stdout.write(FORMATS[form](found.table(split=form == "csv")))
    note(*found.notes)


def _names(words: Sequence[str]) -> list[str]:
    names = (name.strip() for word in words for name in word.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _objects(found: Results, query: Query) -> list[dict[str, object]]:
    wanted = {column.name for column in found.columns if column.kind == "metric"}

    def chosen(metrics: Mapping[str, T]) -> Mapping[str, T]:
        return {n: each for n, each in metrics.items() if n in wanted} if query.columns else metrics

    def of_job(entry: Entry) -> dict[str, object]:
        [row] = entry.jobs
        job = job_object(row)
        if query.best or query.columns:
            job["metrics"] = {name: finite(each) for name, each in chosen(entry.metrics).items()}
        more = ((name, value) for name, value in entry.params.items() if name not in row.params)
        return job | {"arguments": {name: shown_value(name, value) for name, value in more}}

    def of_group(group: Entry) -> dict[str, object]:
        metrics = {
            name: {"mean": finite(spread.mean), "std": finite(spread.deviation), "n": spread.n}
            for name, spread in chosen(group.spreads or {}).items()
        }
        params = {name: shown_value(name, value) for name, value in group.params.items()}
        ids = [row.id for row in group.jobs]
        return {"name": group.name, "params": params, "ids": ids, "metrics": metrics}

    return list(map(of_group if query.groups else of_job, found.entries))
