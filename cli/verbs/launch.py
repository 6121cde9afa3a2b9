"""Queue a queue file, an sbatch script or an HTCondor submit file, and print the ids."""

import os

from jobterm.actions.launch.request import Request, from_file, from_remote_script
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.launching import add_launch_flags, add_set_flag, carry_out, given_params
from jobterm.cli.parser import Parser
from jobterm.core.files.steps import Overrides

USAGE = "jobterm launch FILE [FLAGS] [JOB FLAGS] [-- ARGS...]"
EXAMPLE = """jobterm launch queue.toml --start-from 2
jobterm launch train.sh --remote cluster --gpus 4 --env EXPERIMENT=r13
jobterm launch cluster:speech/train.sbatch"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", help="ARGS are added to each of its commands")
    parser.add_argument("--start-from", metavar="STEP", help="skip the steps before this one")
    parser.add_argument("--only", action="append", metavar="STEP", help="skip all other steps")
    add_set_flag(parser)
    parser.switch("--skip-wait", "ignore wait_for; a busy GPU is still waited for")
    parser.switch("--rerun", "also run jobs whose `creates` is there")
    parser.switch("--allow-duplicate", "also queue jobs that are still live")
    add_launch_flags(parser)
    add_job_flags(parser)


def run(call: Call) -> int:
    args = call.args
    remote, colon, path = args.file.partition(":")
    is_remote = colon and remote and "/" not in remote and not os.path.exists(args.file)
    request = Request(
        from_remote_script(call.context, remote, path) if is_remote else from_file(args.file),
        Overrides(job_keys(call, with_site=True), given_params(call), call.tail),
        start_from=args.start_from or "",
        only=[step for word in args.only or () for step in word.split(",")],
        skip_wait=args.skip_wait,
        rerun=args.rerun,
        allow_duplicate=args.allow_duplicate,
    )
    return carry_out(call, request)
