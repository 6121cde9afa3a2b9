"""Run a job again in the foreground: the same command, environment and code, in a new run folder.

It takes its GPU from the queue. A Python crash opens a post-mortem debugger.
"""

from shlex import quote

from jobterm.actions.debug.debug import debug
from jobterm.actions.debug.rerun import Debugged
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import leave_on_hang_up, note, print_lines, say
from jobterm.core.text import aligned, one_line

EXAMPLE = """jobterm debug 41
jobterm debug 41 --profile"""
_NO_PYTHON = "it started no Python that reads PYTHONPATH (-E and -I turn that off)"


def configure(parser: Parser) -> None:
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="an id, a name, or last")
    parser.takes_filter(needs="JOB")
    parser.switch("--profile", "print the top functions and draw the call graph; Ctrl-C ends it")
    parser.switch("--local", "on this machine, with no container, in the project as it is now")


def run(call: Call) -> int:
    args, row = call.args, call.selected_one()
    leave_on_hang_up()
    debugged = debug(call.context, row, say, profile=args.profile, local=args.local)
    say(f"It ended with exit code {debugged.code}.")
    if args.profile:
        return _print_profile(debugged)
    if debugged.code and not debugged.hooked:
        note(f"no debugger opened: {_NO_PYTHON}")
    return debugged.code


def _print_profile(debugged: Debugged) -> int:
    from jobterm.actions.debug.profiling import read_profile

    profile = read_profile(debugged.folder, debugged.run_dir)
    if profile is None:
        note(f"there is no profile: {'Python was killed' if debugged.hooked else _NO_PYTHON}")
        return debugged.code or 1
    lines = [
        (f"{f.own:.3f}s", f"{f.total:.3f}s", str(f.calls), one_line(f.name)) for f in profile.top
    ]
    print_lines(aligned([("OWN", "TOTAL", "CALLS", "FUNCTION"), *lines]))
    print_lines([f"Call graph: {profile.picture or profile.graph}", f"For pstats: {profile.data}"])
    if not profile.picture:
        note(f"for a picture, install Graphviz and run: dot -Tsvg -O {quote(profile.graph)}")
    return debugged.code
