"""Queue one command, with its arguments kept exactly, and print its id."""

import argparse
import os

from jobterm.actions.launch.request import Request, from_command
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.launching import add_launch_flags, add_set_flag, carry_out, given_params
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note
from jobterm.core.errors import BadInput
from jobterm.core.files.steps import Overrides

USAGE = "jobterm run [JOB FLAGS] -- COMMAND..."
EXAMPLE = """jobterm run --gpus 1 --time 4h -- python train.py --epochs 200
jobterm run --gpus 1 --sweep seed=1..5 -- python train.py --seed {seed}
jobterm run --batch ablation --set lr=1e-3 --set depth=4 -- python train.py {overrides}"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="what to run")
    parser.switch("--shell", "run the command as shell code, for pipes and redirections")
    add_set_flag(parser, "a parameter, for {NAME}, {overrides} and `results`")
    add_launch_flags(parser)
    add_job_flags(parser)


def run(call: Call) -> int:
    words, shell = call.tail, call.args.shell
    if not words:
        raise BadInput(
            "there is no command: put it after --, as in `jobterm run -- python train.py`"
        )
    if not shell and " " in words[0] and not os.path.exists(words[0]):
        note(f"'{words[0]}' is run as one program's name; --shell runs it as shell code")
    queue = from_command(" ".join(words) if shell else words)
    overrides = Overrides(job_keys(call, with_site=True), given_params(call))
    return carry_out(call, Request(queue, overrides))
