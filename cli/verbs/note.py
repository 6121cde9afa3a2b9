"""Write a note on a job, in place of any that it has. An empty one takes it away."""

from jobterm.actions.annotate import note
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.core.errors import BadInput

USAGE = "jobterm note JOB TEXT"
EXAMPLE = """jobterm note 41 'diverges without warm-up'
jobterm note 41 ''"""
TAKES_TAIL = True


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")


def run(call: Call) -> int:
    args = call.args
    # The filter alone may name the jobs, and then the only word is the text.
    named = 0 if args.where is not None and len([*args.jobs, *call.tail]) == 1 else 1
    args.jobs, words = args.jobs[:named], [*args.jobs[named:], *call.tail]
    if not (words and call.names_jobs):
        raise BadInput("give the job and then the text, as in `jobterm note 41 'the baseline'`")
    return report(call, note(call.context, call.selected(), " ".join(words)), "Annotated")
