"""Check the config, the state, the runner, the GPU driver, logout, the clipboard and each remote.

It exits 1 if it finds a problem, and 0 if it has only warnings.
"""

from jobterm.actions.doctor.checkup import checkup
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, print_lines, terminal_prompter
from jobterm.core.text import one_line
from jobterm.runner.client import revive
from jobterm.runner.context import Context
from jobterm.tui.start import check_keys

EXAMPLE = "jobterm doctor --remote cluster"


def configure(parser: Parser) -> None:
    parser.takes_json()


def run(call: Call) -> int:
    # Not the call's own context, which refuses a newer state folder: that is a finding here.
    context = call.context = Context(terminal_prompter())
    revive(context)
    objects = []
    for topic, finding in checkup(context, check_keys, call.remotes, call.args.backend or ""):
        objects.append({"check": topic} | {k: v or None for k, v in finding._asdict().items()})
        if not call.args.json:  # as each comes, since a remote can take a while
            fix = [f"{'':9}fix: {one_line(finding.fix)}"] if finding.fix else []
            print_lines([f"{finding.level:9}{topic}: {one_line(finding.text)}", *fix])
            if finding.config:
                print_lines(["", *finding.config.splitlines(), ""])
    if call.args.json:
        print_json(objects)
    return int(any(each["level"] == "problem" for each in objects))
