"""Run again what failed, was cancelled or was lost, in order. Ids and run folders stay."""

from collections.abc import Sequence

from jobterm.actions.done import Done
from jobterm.actions.resume import Resumption, resume
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.launching import add_wait_flags
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.report import report
from jobterm.cli.watching import stay_with
from jobterm.core.errors import BadInput
from jobterm.core.job import SUCCEEDED
from jobterm.core.rows import Row

USAGE = "jobterm resume JOBS [--start-from STEP] [--fresh] [--new-code | --same-code] [JOB FLAGS]"
EXAMPLE = """jobterm resume speech
jobterm resume 41 --gpus 4 --env BATCH=512"""


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument(
        "--start-from", metavar="STEP", help="this step and all later ones, finished ones afresh"
    )
    parser.switch("--fresh", "ignore checkpoints: no resume_args or resume_env")
    add_wait_flags(parser)
    code = parser.add_mutually_exclusive_group()
    for which, meaning in (("new", "freeze the code again"), ("same", "keep the frozen code")):
        code.add_argument(
            f"--{which}-code", dest="code", action="store_const", const=which, help=meaning
        )
    add_job_flags(parser)


def run(call: Call) -> int:
    args, rows = call.args, call.selected()
    for row in rows:
        if call.remote not in (None, row.remote) or args.backend not in (None, row.backend):
            raise BadInput(
                f"job {row.ref} resumes where it ran; to run it elsewhere, export and launch it"
            )
    how = Resumption(
        args.start_from or "", args.fresh, args.code or "", job_keys(call, with_site=False)
    )
    with CopyProgress() as progress:
        done = resume(call.context, rows, how, progress)
    if not ((args.wait or args.follow) and done.rows):
        return report(call, done, "Resumed")
    if args.json:  # the objects are to show how the jobs ended
        code = _stay(call, rows, done)
        return max(report(call, done, "Resumed"), code)
    return max(report(call, done, "Resumed"), _stay(call, rows, done))


def _stay(call: Call, asked: Sequence[Row], done: Done) -> int:
    """With those that were resumed, and those that were waiting for them."""
    unfinished = [row for row in asked if row.state not in SUCCEEDED]
    rows = {row.key: row for row in (*unfinished, *done.rows)}
    return stay_with(call, call.latest(list(rows.values())), follow=call.args.follow)
