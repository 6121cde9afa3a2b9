"""Words the alerts on failures and finished batches."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobterm.core.job import ENDED, LIVE, UNSUCCESSFUL
from jobterm.core.rows import Row, without_parts

_TOLD_IN_ORDER = ("done", "pruned", "failed", "lost", "cancelled", "skipped")


class Alert(NamedTuple):
    text: str
    role: str
    asked_for: bool
    """One of its jobs has `notify`."""


def alert_for(changes: Iterable[tuple[Row, Row]], rows: Mapping[str, Row]) -> Alert | None:
    """Sum up the jobs that ended in one alert, however many they are. Changes are (old, new)."""
    ended = [new for old, new in changes if old.state in LIVE and new.state in ENDED]
    # Whoever cancelled a job knows of it.
    ended = [row for row in without_parts(ended) if row.state != "cancelled"]
    if not ended:
        return None
    failed = [row for row in ended if row.state in UNSUCCESSFUL]
    sentences = [_failure(failed)] if failed else []
    sentences += _finished_batches([row for row in ended if not row.part_of], rows)
    if not sentences:
        return None
    return Alert(
        " ".join(sentences[:3]), "warn" if failed else "good", any(r.notify for r in ended)
    )


def _failure(failed: list[Row]) -> str:
    row = failed[0]
    more = f" So did {len(failed) - 1:,} more." if len(failed) > 1 else ""
    verb = "was lost" if row.state == "lost" else "failed"
    return f"{row.ref} {row.label} {verb}: {row.reason.rstrip('.')}.{more}"


def _finished_batches(ended: list[Row], rows: Mapping[str, Row]) -> list[str]:
    last = {_batch(row): row for row in ended}
    states = {batch: Counter[str]() for batch in last}
    for row in rows.values():
        if (batch := _batch(row)) in states:
            states[batch][row.state] += 1
    sentences = []
    for batch, row in last.items():
        counts = states[batch]
        if counts.total() == 1 and row.state == "done":
            sentences.append(f"{row.ref} {row.label} is done.")
        elif counts.total() > 1 and not any(counts[state] for state in LIVE):
            told = ", ".join(f"{counts[s]:,} {s}" for s in _TOLD_IN_ORDER if counts[s])
            sentences.append(f"{row.batch or row.name} has ended: {told}.")
    return sentences


def _batch(row: Row) -> object:
    return row.batch_id if row.id else row.group
