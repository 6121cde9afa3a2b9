"""Show what differs between two jobs: parameters, command, keys, environment, code and metrics."""

from collections.abc import Iterator

from jobterm.actions.view.diff import Diff, diff
from jobterm.cli.call import Call
from jobterm.cli.job_json import finite, job_object
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, print_lines
from jobterm.core.errors import BadInput
from jobterm.core.text import aligned, one_line, shortened

USAGE = "jobterm diff JOB JOB [--json]"
EXAMPLE = "jobterm diff 41 47"
_WIDEST_CELL = 60


def configure(parser: Parser) -> None:
    parser.takes_jobs()


def run(call: Call) -> None:
    rows = call.selected()
    if len(rows) != 2:
        refs = ", ".join(row.ref for row in rows[:8]) + (", ..." if rows[8:] else "")
        raise BadInput(f"diff compares two jobs, and this names {len(rows)} ({refs}): give two ids")
    found = diff(call.context, *rows)
    if call.args.json:
        print_json(_object(found))
    else:
        print_lines(_lines(found))


def _object(found: Diff) -> dict[str, object]:
    return {
        "jobs": [job_object(row) for row in found.rows],
        "params": found.params,
        "command": found.command,
        "keys": found.keys,
        "env": found.env,
        "inherited": found.inherited,
        "code": {"summary": found.code, "commit": found.commit, "patch": found.patch},
        "metrics": {name: list(map(finite, pair)) for name, pair in found.metrics.items()},
    }


def _lines(found: Diff) -> Iterator[str]:
    table = [["", *(f"{row.ref} {row.name} ({row.state})" for row in found.rows), ""]]
    for title, pairs in found.sections().items():
        table.append([title, "", "", ""])
        for name, pair in pairs.items():
            change = found.change_in(name) if title == "metrics" else ""
            table.append([f"  {one_line(name)}", *(each or "" for each in pair), change])
    yield from aligned([[shortened(one_line(c), _WIDEST_CELL) for c in line] for line in table])
    if found.command:
        yield from ("", "command")
        yield from (f"  {r.ref}: {c}" for r, c in zip(found.rows, found.command, strict=True))
    if found.inherited:
        yield from ("", f"the launching shells differ in: {', '.join(found.inherited)}")
    yield from ("", f"code: {found.code}")
    yield from found.patch.splitlines()
