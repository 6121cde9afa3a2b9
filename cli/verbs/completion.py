"""Print the completion script for a shell. It completes commands, flags, job names and remotes."""

import re
from collections.abc import Iterable
from importlib import import_module

from jobterm.actions.view.job_view import JobView
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser, add_site_flags, parser_for
from jobterm.cli.terminal import print_lines
from jobterm.cli.verbs import VERBS
from jobterm.core.errors import BadInput
from jobterm.core.job import STATES
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import known_remotes

EXAMPLE = """eval "$(jobterm completion bash)"    # in ~/.bashrc
eval "$(jobterm completion zsh)"     # in ~/.zshrc, after compinit
jobterm completion fish > ~/.config/fish/completions/jobterm.fish"""
_RECENT = 50


def configure(parser: Parser) -> None:
    parser.add_argument("shell", nargs="?", choices=("bash", "zsh", "fish"), help="your shell")
    parser.add_argument("--list", choices=("jobs", "remotes"), help="what the script calls")


def run(call: Call) -> None:
    if call.args.list:
        names = _jobs() if call.args.list == "jobs" else known_remotes(Context())
        # A shell expands the words that it is offered, so only inert ones are.
        print_lines(sorted({name for name in names if re.fullmatch(r"\w[\w.@+-]*", name)}))
    elif call.args.shell:
        print(_script(call.args.shell))
    else:
        raise BadInput("name the shell: bash, zsh or fish")


def _jobs() -> Iterable[str]:
    view = JobView(Context())
    view.load_history(_RECENT)
    rows = view.table.rows.values()
    ids = [str(job_id) for job_id in sorted(view.table.rows)[-_RECENT:]]
    return ["last", *ids, *(name for row in rows for name in (row.batch, row.name))]


def _script(shell: str) -> str:
    import shtab

    listed = {each: shtab.cmd(f"jobterm completion --list {each}") for each in ("jobs", "remotes")}
    offers = {"JOB": listed["jobs"], "JOBS": listed["jobs"], "DIR": shtab.DIRECTORY}
    offers |= dict.fromkeys(("FILE", "PATH", "COMMAND"), shtab.FILE)
    offers |= dict.fromkeys(("REMOTE", "remote"), listed["remotes"])
    offers["state"] = shtab.cmd(f"printf '%s\\n' {' '.join(STATES)}")
    whole = Parser("jobterm")
    add_site_flags(whole)
    arguments = list(whole.arguments)
    verbs = whole.add_subparsers()
    for verb, summary in VERBS.items():
        parser = parser_for(verb, import_module(f"jobterm.cli.verbs.{verb}"))
        verbs.add_parser(verb, help=summary, description=summary, parents=[parser], add_help=False)
        arguments += parser.arguments
    for argument in arguments:
        if offer := offers.get(str(argument.metavar)) or offers.get(argument.dest):
            vars(argument)["complete"] = offer
    return shtab.complete(whole, shell)
