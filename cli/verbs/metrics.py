"""Print jobs' whole curves: each metric by step, across attempts."""

import sys

from jobterm.actions.view.curves import curves, with_earlier_runs
from jobterm.cli.call import Call
from jobterm.cli.job_json import finite
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note, print_json
from jobterm.core.errors import BadInput
from jobterm.core.tables import FORMATS, Cell, Table

EXAMPLE = """jobterm metrics 41
jobterm metrics speech --csv > curves.csv"""
_FIELDS = ("id", "name", "step", "value")


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.switch("--csv", "print CSV: id, name, step and value")


def run(call: Call) -> None:
    if call.args.csv and call.args.json:
        raise BadInput("csv and json are different formats: keep one")
    rows = with_earlier_runs(call.view, call.selected())
    found = curves(call.context, rows)
    points = [
        (row.id or row.ref, name, int(step) if step.is_integer() else step, value)
        for row in rows
        for name, series in found[row.key].series.items()
        for step, value in series
    ]
    if call.args.json:
        records = ((*rest, finite(value)) for *rest, value in points)
        print_json([dict(zip(_FIELDS, each, strict=True)) for each in records])
    elif call.args.csv:
        columns = [[point[at] for point in points] for at in range(len(_FIELDS))]
        sys.stdout.write(FORMATS["csv"](Table(list(_FIELDS), columns)))
    elif points:
        sys.stdout.write(FORMATS["text"](_by_step(points)))
    else:
        note("they have reported no metric: print lines such as loss=0.3, or set `metrics_from`")
        note(*dict.fromkeys(warning for row in rows for warning in row.warnings))
    if partial := [row.ref for row in rows if found[row.key].partial]:
        note(f"a part of a very long log was passed over, for {', '.join(partial)}")


def _by_step(points: list[tuple[int | str, str, float, float]]) -> Table:
    """Give each step of a job a line, and each metric a column."""
    jobs: dict[int | str, dict[float, dict[str, float]]] = {}
    for job, name, step, value in points:
        jobs.setdefault(job, {}).setdefault(step, {})[name] = value
    lines = [(job, step, own[step]) for job, own in jobs.items() for step in sorted(own)]
    names = list(dict.fromkeys(point[1] for point in points))
    columns: list[list[Cell]] = [[line[0] for line in lines], [line[1] for line in lines]]
    columns += [[values.get(name) for _, _, values in lines] for name in names]
    return Table(["id", "step", *names], columns)
