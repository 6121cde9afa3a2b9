"""JOB FLAGS: one flag for each job key, from the table that queue files are read by."""

from typing import Any

from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.core.files import kinds
from jobterm.core.files.keys import JOB_KEYS, SHORT_FLAGS, flag_of, keys_from_flags

_EVERY_VERB_HAS = ("remote", "backend")


def add_job_flags(parser: Parser) -> None:
    group = parser.add_argument_group("job flags (each is a key of a queue file, and beats it)")
    for name, key in JOB_KEYS.items():
        if not key.flag or name in _EVERY_VERB_HAS:
            continue
        flag, kept = flag_of(name), f"key_{name}"
        if key.kind is kinds.SWITCH:
            parser.add_argument(
                flag, group=group, dest=kept, action="append_const", const="true", help=key.meaning
            )
            parser.add_argument(
                f"--no-{flag[2:]}",
                group=group,
                dest=kept,
                action="append_const",
                const="false",
                help="Undo that.",
            )
        else:
            flags = filter(None, (SHORT_FLAGS.get(name), flag))
            parser.add_argument(
                *flags, group=group, dest=kept, action="append", metavar=key.flag, help=key.meaning
            )


def job_keys(call: Call, *, with_site: bool) -> dict[str, Any]:
    given = vars(call.args).items()
    flags = {name[4:]: words for name, words in given if name.startswith("key_") and words}
    if with_site and call.remote is not None:
        flags["remote"] = [call.remote]
    if with_site and call.args.backend:
        flags["backend"] = [call.args.backend]
    return keys_from_flags(flags)
