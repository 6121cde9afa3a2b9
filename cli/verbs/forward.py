"""Open a running job's server, such as Jupyter or TensorBoard, on this machine's loopback.

It prints the URL, and stays until Ctrl-C or the job's end.
"""

from jobterm.actions.inside.forward import Forward
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import leave_on_hang_up, note, say
from jobterm.core.errors import BadInput

USAGE = "jobterm forward JOB [PORT]"
EXAMPLE = """jobterm forward 41
jobterm forward tensorboard 6006"""


def configure(parser: Parser) -> None:
    meaning = "a job, and the port on its node; default: the one in its log"
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=meaning)
    parser.takes_filter(needs="JOB")


def run(call: Call) -> None:
    words = call.args.jobs
    port = words.pop() if len(words) > (call.args.where is None) else None
    if port and not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise BadInput(f"'{port}' is not a port: give a number, such as 8888")
    leave_on_hang_up()
    forward = Forward(call.context, call.selected_one_now(), int(port) if port else None)
    print(forward.url, flush=True)
    if not forward.is_listening:
        note(f"nothing listens on its port {forward.port} yet")
    say(forward.stay())
