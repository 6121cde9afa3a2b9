"""What `run` and `launch` share."""

from jobterm.actions.launch.launch import Interrupted, Request, launch, prepare, summary
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.terminal import complain, note, print_lines, say
from jobterm.core.errors import BadInput
from jobterm.core.files import values
from jobterm.core.text import spelled_ids
from jobterm.runner.client import make_way_for_own_limits


def add_launch_flags(parser: Parser) -> None:
    parser.add_argument("--batch", metavar="NAME", help="join this project's batch of that name")
    parser.switch("--hold", "queue it held, until `jobterm release`")
    parser.switch("--dry-run", "print what would be queued, and change nothing")
    parser.switch("--wrapper", "as --dry-run, with the script that a scheduler would run")
    add_wait_flags(parser)
    parser.takes_json()


def add_set_flag(parser: Parser, meaning: str = "set a parameter") -> None:
    parser.add_argument("--set", action="append", metavar="NAME=VALUE", help=meaning)


def given_params(call: Call) -> dict[str, str]:
    try:
        return dict(map(values.assignment, call.args.set or ()))
    except BadInput as error:
        raise BadInput(f"--set: {error}") from None


def add_wait_flags(parser: Parser) -> None:
    parser.switch("--wait", "wait for the end, and exit as `jobterm wait` does")
    parser.switch("--follow", "as --wait, and print the log; Ctrl-C leaves the jobs running")


def carry_out(call: Call, request: Request) -> int:
    args = call.args
    call.context.require_good_config()
    request = request._replace(batch=args.batch)
    if args.dry_run or args.wrapper:
        return _dry_run(call, request)
    make_way_for_own_limits(call.context)
    try:
        with CopyProgress() as progress:
            launched = launch(call.context, request._replace(hold=args.hold), progress)
    except Interrupted as late:
        ids = spelled_ids(late.ids)
        say(f"\nIt was already queued, and goes on. `jobterm cancel {ids}` stops it.")
        raise
    except KeyboardInterrupt:
        say("\nNothing was queued.")
        raise
    if not args.json:
        print("".join(f"{job_id}\n" for job_id in launched.ids), end="", flush=True)
    if request.queue.path or len(launched.ids) > 1 or not launched.all_queued:
        say(launched.summary)
    note(*launched.notes)
    for refusal in launched.refusals:
        complain(refusal)
    code = 1 if launched.refusals else 0
    if args.wait or args.follow:
        from jobterm.cli.watching import stay_with

        code = stay_with(
            call, call.rows([*launched.ids, *launched.duplicate_ids]), follow=args.follow
        )
    if args.json:
        from jobterm.cli.job_json import print_jobs

        print_jobs(call.rows(launched.ids))
    return code


def _dry_run(call: Call, request: Request) -> int:
    from jobterm.actions.launch.preview import dry_run_lines, planned_rows

    prepared = prepare(call.context, request._replace(hold=call.args.hold))
    if call.args.json:
        from jobterm.cli.job_json import print_jobs

        rows = planned_rows(call.context, prepared)
        print_jobs(row._replace(log="", run_dir="") for row in rows)
    else:
        print_lines(dry_run_lines(call.context, prepared, wrapper=call.args.wrapper))
    note(*prepared.notes)
    say(f"dry run, nothing changed. It would be: {summary(prepared)}")
    return 0
