"""What came of an action on several jobs."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from jobterm.core.job import Job
from jobterm.core.rows import Row


class Done(NamedTuple):
    rows: list[Row]  # the jobs that it applied to, as they were before
    refused: dict[str, str]  # by ref: why it did not apply to the others
    notes: list[str]

    @staticmethod
    def of(rows: Sequence[Row], refused: Mapping[str, str], notes: Sequence[str] = ()) -> "Done":
        return Done([row for row in rows if row.ref not in refused], dict(refused), list(notes))

    def plus(self, other: "Done") -> "Done":
        return Done(self.rows + other.rows, self.refused | other.refused, self.notes + other.notes)


def sorted_out(
    rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """An action on a batch passes over the jobs that it is not for, unless those are all."""
    fitting = [row for row in rows if row.state in states]
    return fitting, {} if fitting else {row.ref: f"it is {row.state}: {why_not}" for row in rows}


def being_sent(jobs: Sequence[Job]) -> dict[str, str]:
    """Refusals, by ref. A change would be lost on arrival, and a release could run it twice."""
    return {job.ref: "it is being sent to another machine" for job in jobs if job.sending}
