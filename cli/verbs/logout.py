"""Close the connection that `login` opened. Jobs go on."""

from jobterm.actions.login import logout
from jobterm.cli.call import Call
from jobterm.cli.terminal import say
from jobterm.cli.verbs.login import configure, named_remote

__all__ = ["EXAMPLE", "configure", "run"]

EXAMPLE = "jobterm logout cluster"


def run(call: Call) -> None:
    remote = named_remote(call)
    if logout(call.context, remote):
        say(f"Logged out of {remote}.")
    else:
        say(f"jobterm has no connection open to {remote}.")
