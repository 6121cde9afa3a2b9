"""Writing values into submit descriptions and ClassAds so that they stay values."""

import re
from collections.abc import Iterable, Mapping, Sequence

from jobterm.core.text import one_line

_RANGES_PER_EXPRESSION = 200


def literal(text: str) -> str:
    """Escape dollars: condor_submit expands `$(...)`, and the schedd `$$(...)` at a match."""
    return re.sub(r"\$\$?", lambda m: "$(DOLLAR)" if m[0] == "$" else "$$(DOLLARDOLLAR)", text)


def label(text: str) -> str:
    """Make a ClassAd string that is only for display."""
    return '"' + re.sub(r"[\"\\$]", "_", one_line(text))[:200] + '"'


def can_carry(text: str) -> bool:
    """Tell whether `arguments` and `environment` have a way to write it."""
    return not re.search(r"[\n\r\0]", text)


def _word(text: str) -> str:
    quoted = literal(text).replace("'", "''").replace('"', '""')
    # condor_submit reads its own result again, and would find a second `$(DOLLAR)` in it.
    return "'" + re.sub(r"(?i)(?<=\$\(DOLLAR\))\((?=DOLLAR)", "'('", quoted) + "'"


def arguments(words: Sequence[str]) -> str:
    return '"' + " ".join(map(_word, words)) + '"'


def environment(stated: str, added: Mapping[str, str]) -> str:
    """Add variables to a submit file's own `environment`, in either of its two syntaxes."""
    if stated.startswith('"'):
        kept = [stated[1:].removesuffix('"')]
    else:
        entries = filter(None, (each.lstrip() for each in stated.split(";")))
        kept = ["'" + each.replace("'", "''").replace('"', '""') + "'" for each in entries]
    return '"' + " ".join([*kept, *(f"{name}={_word(v)}" for name, v in added.items())]) + '"'


def id_parts(scheduler_id: str) -> tuple[int, int]:
    cluster, _, process = scheduler_id.partition(".")
    return int(cluster), int(process)


def selections(ids: Iterable[str]) -> list[str]:
    """Write constraints that together select these jobs, each short enough for a command line."""
    spans: list[list[int]] = []
    for cluster, process in sorted(map(id_parts, ids)):
        if spans and spans[-1][0] == cluster and spans[-1][2] + 1 == process:
            spans[-1][2] = process
        else:
            spans.append([cluster, process, process])
    terms = [f"ClusterId=={c}&&ProcId>={low}&&ProcId<={high}" for c, low, high in spans]
    step = _RANGES_PER_EXPRESSION
    return ["(" + "||".join(terms[at : at + step]) + ")" for at in range(0, len(terms), step)]
