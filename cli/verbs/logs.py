"""Print jobs' logs, wherever they run."""

import sys
from collections.abc import Sequence

from jobterm.actions.lookup import job_of, jobs_of
from jobterm.actions.view.logs import LogFile, chosen_log, chunks_of, latest_run
from jobterm.actions.wait import watch
from jobterm.cli.call import Call
from jobterm.cli.job_json import job_object
from jobterm.cli.parser import Parser
from jobterm.cli.streaming import Streams, write_log
from jobterm.cli.terminal import complain, note, print_json, say
from jobterm.core.errors import BadInput
from jobterm.core.job import HERE, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.text import one_line

EXAMPLE = """jobterm logs 41 -f -n 20
jobterm logs 41 --attempt 1"""
_JSON_BYTES = 16 << 20


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.switch("-f --follow", "go on printing until the jobs end")
    parser.add_argument("-n", "--lines", type=int, metavar="N", help="only the last N lines")
    parser.add_argument("--attempt", type=int, default=0, metavar="N", help="default: the latest")
    parser.add_argument(
        "--rank", type=int, default=0, metavar="N", help="one node of a multi-node job"
    )
    parser.switch("--stderr", "its own stderr file, where it has one")


def run(call: Call) -> int:
    args = call.args
    if (args.lines or 0) < 0 or (args.follow and args.json):
        raise BadInput("-n takes a count from 0, and --json cannot be followed")
    rows = _polled(call, call.selected())
    jobs = jobs_of(call.context, rows)
    logs = [_log_so_far(call, job) for job in jobs]
    if args.follow and not args.attempt:
        return _follow(call, rows)
    pairs = list(zip(rows, logs, strict=True))
    if args.json:
        print_json([job_object(row) | {"text": _text(call, log)} for row, log in pairs])
        return 0
    found = [_print(call, row, log, heading=len(rows) > 1) for row, log in pairs]
    for job in jobs:
        if not args.attempt and (shown := latest_run(job)) is not job.attempt:
            note(f"that is attempt {shown.number} of job {job.ref}; the next is {job.state}")
    call.tell_ages([row for row in rows if row.state in WAITING])
    return 0 if all(found) else 1


def _polled(call: Call, rows: list[Row]) -> list[Row]:
    """Poll the jobs that were last seen waiting, which may have a log by now."""
    for site in {row.site for row in rows if row.state in WAITING and row.id} - {HERE}:
        from jobterm.runner.sites.poll import poll_site

        poll_site(call.context, site)
    return call.latest(rows)


def _log_so_far(call: Call, job: Job) -> LogFile:
    number = call.args.attempt or latest_run(job).number
    log = chosen_log(job, number, call.args.rank, call.args.stderr)
    started = any(each.started for each in job.attempts if each.number == number)
    # Until it starts, the file at a job's own `log` path is an earlier run's.
    return log if started or not job.spec.log else log._replace(path="")


def _follow(call: Call, rows: Sequence[Row]) -> int:
    args = call.args

    def log_of(row: Row) -> LogFile:
        return chosen_log(job_of(call.context, row), 0, args.rank, args.stderr)

    streams = Streams(
        call.context, sys.stdout, labelled=len(rows) > 1, log_of=log_of, last_lines=args.lines
    )
    if rows and all(row.state in WAITING for row in rows):
        say(f"{rows[0].ref} {rows[0].label} has not started: {rows[0].reason}")
    for latest in watch(call.view, rows):
        streams.print_news(latest)
    return 0


def _text(call: Call, log: LogFile) -> str | None:
    data = None
    for chunk in chunks_of(call.context, log, call.args.lines):
        data = ((data or b"") + chunk.data)[-_JSON_BYTES:]
    return None if data is None else data.decode(errors="replace")


def _print(call: Call, row: Row, log: LogFile, *, heading: bool) -> bool:
    """Print one log. Returns False if a log that should be there is not."""
    found = False
    for chunk in chunks_of(call.context, log, call.args.lines):
        if heading and not found:
            print(one_line(f"==> {row.ref} {row.label} <=="))
        write_log(sys.stdout, chunk.data)
        found = True
    if not found and row.started and row.state != "running":
        complain(f"job {row.ref} has no log at {log.path or 'any known place'}")
        return False
    if not found:
        say(
            f"{row.ref} {row.label} has no log: it is {row.state}"
            + (row.reason and f" ({row.reason})")
        )
    return True
