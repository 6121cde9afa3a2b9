"""Open one SSH connection that later commands share, so that a code is typed once a day."""

from jobterm.actions.login import login
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import say
from jobterm.core.errors import BadInput

EXAMPLE = "jobterm login cluster"


def configure(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", metavar="REMOTE", help="as for --remote")


def named_remote(call: Call) -> str:
    if call.args.name:
        call.args.remote = [*(call.args.remote or ()), call.args.name]
    if not call.remote:
        raise BadInput("name a remote: a host of ~/.ssh/config, user@host, or one of the config")
    return call.remote


def run(call: Call) -> None:
    remote = named_remote(call)
    login(call.context, remote)
    say(f"Logged in to {remote}. Later commands share this connection.")
