"""Where a job's output is. Slurm reports the pattern, not the path."""

import os
import re

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.records import Record

_SYMBOL = re.compile(r"%([0-9]*)([%AabJjNnstux])")
_NO_TASK = "4294967294"


def log_paths(record: Record, scheduler_id: str, user: str) -> tuple[str, str]:
    """stdout, and stderr if it is another file. Empty while the name depends on what is to come."""
    task = scheduler_id.partition("_")[2]
    stdout, stderr = record.stdout, record.stderr
    # For an array task 22.05 reports the default of a single job.
    if not stdout or (task and stdout == f"{record.work_dir}/slurm-{record.raw_id}.out"):
        stderr = "" if stderr == stdout else stderr
        stdout = "slurm-%A_%a.out" if task else "slurm-%j.out"
    own_id = record.raw_id if record.nodes or not task else ""  # a task gets one as it starts
    values = {
        "%": "%",
        "n": "0",
        "t": "0",
        "s": "batch",
        "u": user,
        "x": record.name,
        "A": record.id.base,
        "a": task or _NO_TASK,
        "b": (task or _NO_TASK)[-1],
        "j": own_id,
        "J": own_id,
        "N": fields.first_host(record.nodes),
    }
    log = _expand(stdout, values, record.work_dir)
    errors = stderr and _expand(stderr, values, record.work_dir)
    return log, "" if errors == log else errors


def _expand(pattern: str, values: dict[str, str], folder: str) -> str:
    if "\\" in pattern:  # a backslash turns the symbols off
        return os.path.join(folder, pattern.replace("\\", ""))
    pieces = _SYMBOL.split(pattern)
    path = pieces[0]
    for width, symbol, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        value = values[symbol]
        if not value:
            return ""
        if width and symbol in "AabJjnt":
            value = value.zfill(min(int(width), 10))
        path += value + text
    return path if not path or path[0] == "/" else f"{folder}/{path}"
