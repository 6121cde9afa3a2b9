"""JOB FLAGS: one flag for each job key, from the table that queue files are read by."""

from typing import Any

from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.core.files import kinds
from jobterm.core.files.keys import JOB_KEYS, SHORT_FLAGS, flag_of, keys_from_flags

_EVERY_VERB_HAS = ("remote", "backend")
_BY_TASK = {
    "common job flags (each is a key of a queue file, and beats it)": (
        "name gpus cpus memory time partition env setup sweep after"
    ),
    "more resources": "gpu_ids gpu_type gpu_memory lock nodes tasks hosts account qos slurm condor",
    "sweeps and order": (
        "sweep_from samples search prune pack max_parallel max_failures after_each after_ended "
        "wait_for"
    ),
    "code and files": "cwd python_env container snapshot inputs outputs creates log remote_dir",
    "metrics": "goal metrics metrics_from fail_if progress watch tags",
    "going on after a failure": "retries checkpoint resume_args resume_env auto_resume warn",
}
_THE_REST = "other job flags"


def add_job_flags(parser: Parser) -> None:
    groups = {title: parser.add_argument_group(title) for title in (*_BY_TASK, _THE_REST)}
    titles = {name: title for title, names in _BY_TASK.items() for name in names.split()}
    for name in dict.fromkeys([*titles, *JOB_KEYS]):
        key, group = JOB_KEYS[name], groups[titles.get(name, _THE_REST)]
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
