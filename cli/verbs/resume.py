"""Run again what failed, was cancelled or was lost, in order. Ids stay."""

from collections.abc import Sequence

from jobterm.actions.apply import Done
from jobterm.actions.resume import Resumption, resume
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.launching import add_set_flag, add_wait_flags, given_params
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.report import named, report
from jobterm.cli.terminal import print_lines
from jobterm.cli.watching import stay_with
from jobterm.core.errors import BadInput
from jobterm.core.job import LIVE, SUCCEEDED, Site
from jobterm.core.rows import Row

USAGE = "jobterm resume JOBS [--rerun | --start-from STEP] [--fresh] [FLAGS] [JOB FLAGS] [-- CMD]"
EXAMPLE = """jobterm resume speech
jobterm resume 41 --gpus 4 --env BATCH=512
jobterm resume 41 --set batch_size=16
jobterm resume 41 --remote cluster
jobterm resume 47 --rerun --dry-run"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument(
        "--start-from", metavar="STEP", help="this step and all later ones, finished ones afresh"
    )
    parser.switch("--rerun", "just these jobs, afresh, although they are done")
    parser.switch("--local", "go on here, from the newest checkpoint; --remote: on that machine")
    parser.switch("--dry-run", "print what would run and be overwritten, and change nothing")
    parser.switch("--fresh", "ignore checkpoints: no resume_args or resume_env")
    add_set_flag(parser, "change a parameter, or NAME=VALUE or --NAME VALUE in the command")
    add_wait_flags(parser)
    code = parser.add_mutually_exclusive_group()
    for which, meaning in (("new", "freeze the code again"), ("same", "keep the frozen code")):
        parser.add_argument(
            f"--{which}-code",
            group=code,
            dest="code",
            action="store_const",
            const=which,
            help=meaning,
        )
    add_job_flags(parser)


def run(call: Call) -> int:
    args, rows = call.args, call.selected()
    how = Resumption(
        args.start_from or "",
        args.fresh,
        args.code or "",
        job_keys(call, with_site=False) | ({"command": call.tail} if call.tail else {}),
        rerun=args.rerun,
        dry_run=args.dry_run,
        params=given_params(call),
        to=_destination(call, rows),
    )
    with CopyProgress() as progress:
        done = resume(call.context, rows, how, progress)
    if args.dry_run:
        if not args.json:
            print_lines(f"{row.ref}  {row.state}  {row.label}" for row in done.rows)
        heading = f"dry run, nothing changed. It would resume {named(done.rows)}"
        return report(call, done, "Resumed", heading)
    if not ((args.wait or args.follow) and done.rows):
        return report(call, done, "Resumed")
    if args.json:  # the objects are to show how the jobs ended
        code = _stay(call, rows, done)
        return max(report(call, done, "Resumed"), code)
    return max(report(call, done, "Resumed"), _stay(call, rows, done))


def _destination(call: Call, rows: Sequence[Row]) -> Site | None:
    args = call.args
    if args.local and call.remote is not None:
        raise BadInput("say where to go on with either --remote NAME or --local")
    if args.local or call.remote is not None:
        return Site(call.remote or "", args.backend or "")
    if other := next((row for row in rows if args.backend not in (None, row.backend)), None):
        raise BadInput(f"job {other.ref} ran with {other.backend}: add --remote NAME or --local")
    return None


def _stay(call: Call, asked: Sequence[Row], done: Done) -> int:
    """Wait for the jobs that were resumed, and for those that were waiting for them."""
    unfinished = [
        row for row in asked if row.state not in SUCCEEDED and (row.id or row.state in LIVE)
    ]
    rows = {row.key: row for row in (*unfinished, *done.rows)}
    return stay_with(call, call.latest(list(rows.values())), follow=call.args.follow)
