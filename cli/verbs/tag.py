"""Tag jobs, to find them by `--where tag:NAME`. `clean` keeps what is tagged `keep`."""

from jobterm.actions.annotate import tag
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.cli.terminal import note
from jobterm.core.errors import BadInput

EXAMPLE = """jobterm tag keep 41 43
jobterm tag baseline,paper speech --where lr=1e-3
jobterm tag keep 41 --remove"""


def configure(parser: Parser) -> None:
    parser.add_argument("tag", metavar="TAG", help="a word, or several with commas")
    parser.takes_jobs("*")
    parser.switch("--remove", "take it away")


def run(call: Call) -> int:
    tags = call.args.tag.split(",")
    if not (call.names_jobs and any(tags)):
        raise BadInput("give the tag and then the jobs, as in `jobterm tag keep 41`")
    if call.args.tag.isdecimal() and not any(word[:1].isdecimal() for word in call.args.jobs):
        swapped = f"jobterm tag {' '.join(call.args.jobs)} {call.args.tag}"
        note(f"the tag comes first: if {call.args.tag} is the job, write `{swapped}`")
    if call.args.remove:
        return report(call, tag(call.context, call.selected(), remove=tags), "Untagged")
    return report(call, tag(call.context, call.selected(), add=tags), "Tagged")
