"""A verb's parser. Only the verb that is run gets one, as building them all would slow each."""

import argparse
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

from jobterm.cli.call import Call
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.schedulers import BACKENDS

JOBS = "ids, ranges such as 40-45, a batch's or a job's name, last, slurm:123 or condor:12.0"
_SBATCH_FLAGS = ("--constraint", "--reservation", "--exclude")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=100)


class _Joined(argparse.Action):
    """Joins the words of a flag that is given again."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        before = getattr(args, self.dest)
        setattr(args, self.dest, f"{before} {value}" if before else value)


class Parser(argparse.ArgumentParser):
    """A parser that raises BadInput, and lists its arguments, as argparse's own list is private."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.arguments: list[argparse.Action] = []
        self.needs = ""
        super().__init__(*args, **options)

    def add_argument(self, *names: str, group: Any = None, **options: Any) -> argparse.Action:
        """Add an argument, to `group` if one is given. The group's own method would not list it."""
        add = group.add_argument if group else super().add_argument
        argument: argparse.Action = add(*names, **options)
        self.arguments.append(argument)
        return argument

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. `{self.prog} --help` has an example.")

    @property
    def flags(self) -> list[str]:
        return [flag for argument in self.arguments for flag in argument.option_strings]

    def takes_jobs(self, count: str = "+") -> None:
        """Add JOBS, and `--json`, which every command has that prints or changes jobs."""
        self.add_argument("jobs", nargs="*", metavar="JOBS", help=JOBS)
        self.takes_filter(needs="JOBS" if count == "+" else "")
        self.takes_json()

    def takes_one_job(self) -> None:
        self.add_argument("jobs", nargs="*", metavar="JOB", help="an id, a name, last, slurm:123")
        self.takes_filter(needs="JOB")
        self.takes_json()

    def takes_filter(self, needs: str) -> None:
        """Add `--where`. `needs` names the argument that must be given without it, if any."""
        self.needs = needs
        meaning = "only jobs that match, as in 'state:failed tag:x since:7d loss<1'; alone, of all"
        self.add_argument("--where", action=_Joined, metavar="FILTER", help=meaning)

    def takes_json(self) -> None:
        self.switch("--json", "print JSON")

    def switch(self, flags: str, meaning: str) -> None:
        self.add_argument(*flags.split(), action="store_true", help=meaning)


def parser_for(verb: str, module: ModuleType) -> Parser:
    parser = Parser(
        prog=f"jobterm {verb}".strip(),
        usage=getattr(module, "USAGE", None),
        description=module.__doc__,
        epilog="example:\n" + "\n".join(f"  {line}" for line in module.EXAMPLE.splitlines()),
        formatter_class=_Formatter,
        allow_abbrev=False,
    )
    module.configure(parser)
    add_site_flags(parser)
    return parser


def add_site_flags(parser: Parser) -> None:
    where = parser.add_argument_group("where")
    parser.add_argument(
        "--remote",
        group=where,
        action="append",
        metavar="NAME",
        help="an SSH host, or a remote of the config",
    )
    parser.add_argument(
        "--backend",
        group=where,
        choices=BACKENDS,
        metavar="NAME",
        help="direct, slurm or condor; default: what that machine has",
    )


def parse(verb: str, module: ModuleType, words: Sequence[str]) -> Call:
    """Parse a verb's words. Whatever follows `--` is the call's `tail`, untouched."""
    parser = parser_for(verb, module)
    cut = words.index("--") if "--" in words else len(words)
    head = _joined(words[:cut], parser.flags, has_tail=cut < len(words))
    args, unknown = parser.parse_known_args(head)
    if unknown and hasattr(args, "jobs") and not any(word.startswith("-") for word in unknown):
        args.jobs, unknown = [*args.jobs, *unknown], []  # JOBS on both sides of a flag
    if unknown:
        word = unknown[0].partition("=")[0]
        hint = did_you_mean(word.replace("_", "-"), parser.flags) if word[:1] == "-" else ""
        if word in _SBATCH_FLAGS and "--slurm" in parser.flags:
            hint = f" Options for sbatch are given as --slurm {word[2:]}=VALUE."
        what = "unknown flag" if word.startswith("-") else "unexpected"
        raise BadInput(f"{what} '{word}'.{hint} `{parser.prog} --help` has an example.")
    if parser.needs and not args.jobs and args.where is None:
        parser.error(f"the following arguments are required: {parser.needs}, or --where")
    tail = list(words[cut + 1 :])
    if begun := getattr(args, "command", None):
        if cut < len(words):
            parser.error(f"unexpected '{begun[0]}' before --: the whole command goes after it")
        tail = list(words[len(words) - len(begun) :])
    elif tail and not getattr(module, "TAKES_TAIL", False):
        parser.error(f"unexpected '{tail[0]}' after --")
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", lambda errors: None)(errors="replace")
    return Call(args, tail)


def _joined(words: Sequence[str], flags: Sequence[str], *, has_tail: bool) -> list[str]:
    """Join `--resume-args` to its value, which is often a flag that argparse would not take.

    And `--snapshot true` is a switch with its value, unless `true` could be the command.
    """
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--resume-args"] and "--resume-args" in flags:
            joined[-1] += f"={word}"
        elif word in ("true", "false") and has_tail and joined and _undone(joined[-1]) in flags:
            joined[-1] = joined[-1] if word == "true" else _undone(joined[-1])
        else:
            joined.append(word)
    return joined


def _undone(switch: str) -> str:
    return switch.replace("--", "--no-", 1) if switch.startswith("--") else ""
