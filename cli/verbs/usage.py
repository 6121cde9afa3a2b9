"""Add up the GPU-hours and CPU-hours that jobterm's jobs held, and those that went to waste."""

from jobterm.actions.view.usage import GROUPINGS, totals
from jobterm.cli.call import Call, duration_of
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, print_lines, say
from jobterm.core import clock
from jobterm.core.text import aligned, one_line

EXAMPLE = "jobterm usage --since 7d --by remote"
_HEADINGS = ("JOBS", "GPU-HOURS", "IDLE", "FAILED", "CPU-HOURS", "IDLE")


def configure(parser: Parser) -> None:
    parser.add_argument("--since", default="30d", metavar="DURATION", help="default: 30d")
    parser.add_argument("--by", default="project", choices=GROUPINGS, help="default: project")
    parser.takes_json()


def run(call: Call) -> None:
    args, view, now = call.args, call.view, clock.now()
    since = now - duration_of("--since", args.since)
    view.load_history()
    ids = [
        row.id
        for row in view.table.rows.values()
        if (row.ended or now) > since
        and row.remote in (call.remotes or [row.remote])
        and args.backend in (None, row.backend)
    ]
    found = totals(call.context.jobs(ids), args.by, since, now)
    if args.json:
        print_json([total._asdict() for total in found])
    elif not found:
        say(f"No job has run in the last {args.since}.")
    else:
        lines: list[tuple[str, ...]] = [(args.by.upper(), *_HEADINGS)]
        for name, jobs, gpus, idle_gpus, cpus, idle_cpus, failed in found:
            hours = (f"{each:,.1f}" for each in (gpus, idle_gpus, failed, cpus, idle_cpus))
            lines.append((one_line(name), f"{jobs:,}", *hours))
        print_lines(aligned(lines))
