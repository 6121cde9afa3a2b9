"""Open a shell, or run a command, in a new interactive job or inside a running one.

A new job takes its turn like any other, and ends when you leave. An ended job gives its folder.
"""

from jobterm.actions.inside.shell import enter, new_shell
from jobterm.cli.call import Call
from jobterm.cli.job_flags import add_job_flags, job_keys
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.terminal import leave_on_hang_up, say
from jobterm.core.errors import BadInput

USAGE = "jobterm shell [JOB | JOB FLAGS] [-- COMMAND...]"
EXAMPLE = """jobterm shell --remote cluster --gpus 1 --time 1h
jobterm shell 41 -- nvidia-smi"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="an id, a name, last, slurm:123")
    parser.takes_filter(needs="")
    add_job_flags(parser)


def run(call: Call) -> int:
    leave_on_hang_up()
    if not call.names_jobs:
        call.context.require_good_config()
        with CopyProgress() as progress:
            return new_shell(call.context, job_keys(call, with_site=True), call.tail, say, progress)
    if job_keys(call, with_site=False):
        raise BadInput("job flags are for a new job: drop them, or drop JOB")
    return enter(call.context, call.selected_one_now(), call.tail)
