"""From the command line to one verb, and from its errors to an exit code."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from jobterm import __version__
from jobterm.cli.terminal import complain
from jobterm.cli.verbs import BY_TASK, VERBS
from jobterm.core.errors import BadInput, JobtermError, did_you_mean

_SITE_FLAGS = ("--remote", "--backend")
_OTHER_NAMES = {"add": "run", "submit": "launch", "list": "ls", "status": "ls", "log": "logs"}
_OTHER_NAMES |= {"kill": "cancel", "stop": "cancel", "retry": "resume", "tail": "logs"}


def main(argv: Sequence[str]) -> int:
    _open_closed_streams()
    try:
        code = _run(list(argv))
        sys.stdout.flush()
    except JobtermError as error:
        complain(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `jobterm ls | head`
        _drop_unwritable_output()
        return 141
    except OSError as error:  # a disk that is full, gone or forbidden, wherever that showed
        with suppress(OSError):
            complain(f"{error}. Mend that and try again; `jobterm doctor` may tell more.")
        _drop_unwritable_output()
        return 1
    return code


def _open_closed_streams() -> None:
    """Put /dev/null in the place of `>&-` and its kin, or the next file opened would take it."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="replace"))


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written, or Python would report it again as it exits."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(argv: list[str]) -> int:
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in _SITE_FLAGS:
        at += 1 if "=" in argv[at] else 2
    verb, rest = argv[at] if at < len(argv) else "", argv[:at] + argv[at + 1 :]
    if verb == "--version":
        print(f"jobterm {__version__}")
        return 0
    if verb == "help" and rest and rest[-1] in VERBS:
        verb, rest = rest[-1], ["--help"]
    if verb in ("-h", "--help", "help"):
        print(_overview())
        return 0
    if verb and verb not in VERBS:
        meant = _OTHER_NAMES.get(verb)
        hint = f" Did you mean '{meant}'?" if meant else did_you_mean(verb, [*VERBS, *_SITE_FLAGS])
        what = "flag" if verb.startswith("-") else "command"
        raise BadInput(f"unknown {what} '{verb}'.{hint} `jobterm --help` lists them.")
    from jobterm.cli.parser import parse

    module = import_module(f"jobterm.cli.verbs.{verb or 'console'}")
    call = parse(verb, module, rest)
    try:
        return int(module.run(call) or 0)
    finally:
        call.close()


def _overview() -> str:
    verbs = "\n\n".join(
        "\n".join([f"{task}:", *(f"  {verb:<12}{summary}" for verb, summary in group.items())])
        for task, group in BY_TASK.items()
    )
    return f"""usage: jobterm [--remote NAME]... [--backend NAME] [COMMAND] ...

One console for jobs on local GPUs, SSH hosts, Slurm and HTCondor. With no command, it opens.

{verbs}

`jobterm COMMAND --help` tells more, and `jobterm --version` which release this is.

example:
  jobterm run --gpus 1 -- python train.py --epochs 200"""
