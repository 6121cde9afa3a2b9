"""Taking over what another machine launched."""

from collections.abc import Sequence
from functools import partial

from rich.cells import cell_len

from jobterm.actions import adopt as adopting
from jobterm.actions.adopt import Adopted
from jobterm.core.job import Site, machine_title
from jobterm.core.text import spelled_ids
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.model.listing import is_adoptable
from jobterm.tui.render.text import fit
from jobterm.tui.screens.dialogs import Confirm

_LISTED = 8
_NAME_WIDTH = 32
_WARNING = "The other machine will then only follow the jobs. It can adopt them back."


def adopt(console: Console) -> None:
    """Offer the batch under the cursor, or else all of other machines on the open remotes."""
    row = console.cursor.row
    remotes, words = console.feed.remotes or [row.remote if row else ""], []
    if row and is_adoptable(row):
        remotes, words = [row.remote], [row.ref]

    def look() -> dict[str, Adopted]:
        try_out = partial(adopting.adopt, console.context, words=words, dry_run=True)
        return {each: try_out(Site(each, "")) for each in remotes}

    console.hint("Looking for other machines' jobs…")
    console.background(f"details {remotes[0]}", look, partial(_ask, console, words))


def _ask(console: Console, words: Sequence[str], found: dict[str, Adopted]) -> object:
    console.hint("")
    refused = [why for each in found.values() for why in each.refused]
    listed = [
        (batch.name, f"  {batch.origin}, on {machine_title(remote)}")
        for remote, each in found.items()
        for batch in each.batches
    ]
    if not listed:
        where = " or ".join(map(machine_title, found))
        raise Refused("\n".join(refused) or f"No other machine has live jobs on {where}.")

    def go_on() -> None:
        for remote in (remote for remote, each in found.items() if each.batches):
            console.change(Change("Adopting", remote, partial(_adopt, console, remote, words)))

    title = "Adopt this batch?" if len(listed) == 1 else f"Adopt {len(listed):,} batches?"
    more = [f"… and {len(listed) - _LISTED:,} more"] if listed[_LISTED:] else []
    width = min(_NAME_WIDTH, max(cell_len(name) for name, _ in listed[:_LISTED]))
    lines = [[*fit([(name, "bold")], width), (rest, "muted")] for name, rest in listed[:_LISTED]]
    return console.push_screen(Confirm(title, [*lines, *more, *refused[:2], "", _WARNING], go_on))


def _adopt(console: Console, remote: str, words: Sequence[str]) -> Outcome:
    done = adopting.adopt(console.context, Site(remote, ""), words)
    told = f"Adopted as {spelled_ids(done.ids)}." if done.ids else "There was nothing to adopt."
    role = "bad" if done.refused else "warn" if done.notes or not done.ids else "good"
    lines = [told, *done.refused, *done.notes]
    return Outcome("\n".join(lines), role, go_to=str(done.ids[0]) if done.ids else "")
