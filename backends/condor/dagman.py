"""Why a DAG failed, from the end of DAGMan's log."""

import re
from collections.abc import Sequence

_NAMED = 5
_LAST_LINE = r"\(condor_DAGMAN\) pid \d+ EXITING WITH STATUS"


def dag_failure(lines: Sequence[str]) -> str:
    """Name the nodes that failed, or else give DAGMan's last error. Any other log gives ""."""
    if not (lines and re.search(_LAST_LINE, lines[-1])):
        return ""
    run = re.split(f"{_LAST_LINE}|STARTING UP", "\n".join(lines[:-1]))[-1]  # each is appended
    failed = re.findall(r"Node Name: (\S+)\n(?:.*\n){1,6}?.* Error: (.*)", run)
    if not failed:
        errors = re.findall(r"\bERROR: (?:/\S*/)?(.+)", run)
        return f"DAGMan: {errors[-1]}" if errors else ""
    names, (first, why) = [name for name, _ in failed], failed[0]
    why = re.sub(r"Job proc \((\d+\.\d+)\.\d+\) failed with (.*)", r"\2 in condor:\1", why)
    why = re.sub("^status", "exit code", why)
    if len(names) == 1:
        return f"node {first}: {why}"
    listed = ", ".join(names[:_NAMED]) + ", …" * (len(names) > _NAMED)
    return f"nodes {listed}; {first}: {why}"
