"""`wait`, `--wait` and `--follow`: staying with jobs, and showing how they get on."""

import sys
from collections import Counter
from collections.abc import Sequence

from jobterm.actions.view.wait_reasons import is_momentary
from jobterm.actions.wait import TimedOut, is_stuck, watch
from jobterm.cli.call import Call
from jobterm.cli.job_table import status_of
from jobterm.cli.progress import BAR_WIDTH, LiveLines, bar
from jobterm.cli.terminal import say
from jobterm.core.job import ACTIVE, ENDED, SUCCEEDED, WAITING
from jobterm.core.rows import Row

TIMED_OUT = 124
_LINES = 8


def stay_with(
    call: Call,
    rows: Sequence[Row],
    *,
    follow: bool = False,
    timeout: float | None = None,
    first: bool = False,
) -> int:
    """Wait for jobs and return the exit code. With `follow`, print their logs as they grow.

    With `first`, wait only until one has ended, and judge just those that have.
    """
    from jobterm.cli.streaming import Streams

    out = sys.stderr if call.args.json else sys.stdout
    streams = Streams(call.context, out, labelled=len(rows) > 1) if follow else None
    told: dict[str, object] = {}
    try:
        with LiveLines() as live:
            for rows in watch(call.view, rows, timeout, first=first):  # noqa: B020 (it is newer)
                if streams:
                    streams.print_news(rows)
                    _tell_waits(rows, told)
                elif live.on:
                    live.show([*_picture(rows), *_problems(call, rows)])
                    continue
                else:
                    _tell_changes(rows, told)
                for problem in _problems(call, rows) - told.keys():
                    told[problem] = True
                    say(problem)
    except KeyboardInterrupt:
        say("\nThe jobs go on. `jobterm cancel` stops them.")
        return 130
    except TimedOut:
        say(f"timed out: {_counts(rows)}")
        return TIMED_OUT
    if first:
        rows = [row for row in rows if row.state in ENDED] or rows
    bad = [row for row in rows if row.state not in SUCCEEDED]
    causes = [row for row in bad if row.state in ENDED or is_stuck(row)]
    say(*(f"{row.ref} {row.label} {row.state}: {row.reason}" for row in causes[: 2 * _LINES]))
    if len(rows) != 1 or not bad:
        say(_counts(rows))
    return 1 if bad else 0


def _problems(call: Call, rows: Sequence[Row]) -> set[str]:
    """Say why no news comes from where the jobs are."""
    return {
        status.problem
        for status in call.view.sites
        if status.problem
        and any(status.site == row.site or status.site.remote in row.hosts for row in rows)
    }


def _counts(rows: Sequence[Row]) -> str:
    return ", ".join(f"{n} {state}" for state, n in Counter(row.state for row in rows).items())


def _total(rows: Sequence[Row]) -> str:
    ended = sum(row.state in ENDED for row in rows)
    share = (ended + sum(row.progress or 0 for row in rows if row.state in ACTIVE)) / len(rows)
    return f"{bar(share)} {ended}/{len(rows)}  {_counts(rows)}"


def _picture(rows: Sequence[Row]) -> list[str]:
    active = [row for row in rows if row.state in ACTIVE]
    shown = active or [row for row in rows if row.state in WAITING][:1]
    lines = [f"{row.ref} {row.label}  {row.last_line or status_of(row)}" for row in shown[:_LINES]]
    return [_total(rows), *lines] if rows else []


def _tell_changes(rows: Sequence[Row], told: dict[str, object]) -> None:
    """Print a line for each twentieth of the way, with what a running job last said."""
    total = _total(rows) if rows else ""
    if told.get("bar") != total[:BAR_WIDTH] and any(row.state not in ENDED for row in rows):
        told["bar"] = total[:BAR_WIDTH]
        say("  ".join(_picture(rows)[:2]))


def _tell_waits(rows: Sequence[Row], told: dict[str, object]) -> None:
    first = next((row for row in rows if row.state in WAITING), None)
    idle = first and not any(row.state in ACTIVE for row in rows)
    if first and idle and not is_momentary(first) and first.key not in told:
        told[first.key] = True
        say(f"{first.ref} {first.label} is {first.state}: {first.reason}")
