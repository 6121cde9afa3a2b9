"""Telling what came of an action on jobs."""

from jobterm.actions.apply import Done
from jobterm.cli.call import Call
from jobterm.cli.terminal import complain, note, say
from jobterm.core.rows import Row
from jobterm.core.text import spelled_ids

_REASONS_SHOWN = 8


def named(rows: list[Row]) -> str:
    if len(rows) == 1:
        return f"{rows[0].ref} {rows[0].label}"
    return f"{len(rows)} jobs ({_spelled([row.ref for row in rows])})"


def _spelled(refs: list[str]) -> str:
    own = spelled_ids(int(ref) for ref in refs if ref.isdecimal())
    text = ",".join(filter(None, [own, *(ref for ref in refs if not ref.isdecimal())]))
    return text if len(text) < 80 else text[:80].rpartition(",")[0] + ",..."


def report(call: Call, done: Done, verb: str, heading: str = "") -> int:
    """Say what was done and what was refused, and return the exit code. `verb` is past tense."""
    if done.rows:
        say(heading or f"{verb} {named(done.rows)}")
    note(*done.notes)
    for why, refs in list(done.refs_by_reason().items())[:_REASONS_SHOWN]:
        who = f"job {refs[0]} was" if len(refs) == 1 else f"jobs {_spelled(refs)} were"
        complain(f"{who} not {verb.lower()}: {why}")
    if call.args.json:
        from jobterm.actions.view.job_view import in_listing_order
        from jobterm.cli.job_json import print_jobs

        print_jobs(in_listing_order(call.latest(done.rows)))
    return 1 if done.refused else 0
