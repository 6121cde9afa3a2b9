"""A container's `mounts`, written SOURCE[:TARGET][:ro|:rw]."""

import re
from typing import NamedTuple

from jobterm.core.errors import BadInput


class Mount(NamedTuple):
    source: str
    target: str  # empty for the source's own path
    read_only: bool


def parse_mount(text: str) -> Mount:
    source, *rest = re.split(r":(?![^{}]*\})", text)  # a placeholder's format has a colon too
    mode = rest.pop() if rest and rest[-1] in ("ro", "rw") else "rw"
    if not source or len(rest) > 1 or (rest and not rest[0].startswith(("/", "{"))):
        raise BadInput(
            f"the mount '{text}' is not SOURCE, SOURCE:/TARGET, or one of those with :ro or :rw"
        )
    return Mount(source, "".join(rest), mode == "ro")
