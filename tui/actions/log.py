"""Reading a log."""

from collections.abc import Sequence
from functools import partial

from jobterm.actions.view.logs import LogFile
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model import log_search as scanning
from jobterm.tui.widgets.log import LogView

_SIDEWAYS = 8


def _view(console: Console) -> LogView:
    view = console.inspector.log
    if not view.window.page.lines:
        raise Refused("There is no log text here yet.")
    return view


def full_log(console: Console) -> None:
    screen = console.main_screen
    was_full = screen.zoomed and screen.active is screen.inspector.log
    screen.zoomed = not was_full
    screen.activate(screen.cursor.table if was_full else screen.inspector.log)


def switch_log(console: Console) -> None:
    from jobterm.tui.screens.picker import Choice, Picker

    inspector = console.inspector
    if not (row := console.cursor.row):
        raise Refused("There is no job under the cursor.")

    def offer(files: Sequence[LogFile]) -> object:
        if len(files) < 2:
            others = "other attempt, rank, stderr or watched file"
            raise Refused(f"Job {row.ref} has no {others}.")
        choices = [Choice(file, [(file.label, "")], detail=file.path) for file in files]
        first = files.index(inspector.other_file) if inspector.other_file in files else 0
        show = partial(inspector.show_file, row)
        return console.push_screen(Picker("Which log", choices, show, first=first))

    console.background(f"details {row.remote}", partial(console.sources.logs, row), offer)


def search(console: Console) -> object:
    from jobterm.tui.screens.dialogs import LinePrompt

    view = _view(console)

    def start(text: str) -> None:
        view.searched_for = text or view.searched_for
        view.reader.stop_search()
        view.refresh()
        _first_match(console)

    hint = view.searched_for or "text; a capital letter makes case count"
    return console.push_screen(LinePrompt("Search", "", hint, start))


def _first_match(console: Console) -> None:
    """Search backwards from here, and onwards if that finds nothing."""
    view = _view(console)
    if not (text := view.searched_for):
        raise Refused("Type the text to search for.")
    pattern, start = scanning.literal(text), view.search_start(back=True)
    nowhere = partial(console.say, f"No '{text}' in this log.", "warn")
    view.reader.find(
        pattern, start, True, partial(view.reader.find, pattern, start, False, nowhere)
    )


def _to_match(back: bool, console: Console) -> None:
    view, keymap = _view(console), console.keymap
    if not (text := view.searched_for):
        raise Refused(f"Search first, with {keymap.label('search')}.")
    other = keymap.label("previous_match" if back else "next_match")
    missed = f"No '{text}' further {'back' if back else 'on'}. {other} searches the other way."
    say = partial(console.say, missed, "warn")
    view.reader.find(scanning.literal(text), view.search_start(back), back, say)


next_match, previous_match = partial(_to_match, True), partial(_to_match, False)


def first_error(console: Console) -> None:
    if not (reader := console.inspector.log.reader).log:
        raise Refused("There is no job under the cursor.")
    reader.find(scanning.ERROR, 0, False, partial(console.say, "This log shows no error.", "warn"))


def follow(console: Console) -> None:
    view = console.inspector.log
    if view.window.following:
        view.window.stop_following()
        view.redraw()
    else:
        view.go_to_edge(end=True)


def wrap(console: Console) -> None:
    view = console.inspector.log
    view.wrapping = not view.wrapping
    view.redraw()


def select(console: Console) -> None:
    view = _view(console)
    if view.selection:
        view.selection = None
        view.refresh()
    else:
        view.start_selecting()
        keys = console.keymap.label
        console.hint(f"{keys('down')} and {keys('up')} extend it, {keys('copy')} copies it.")


def _sideways(distance: int, console: Console) -> None:
    view = _view(console)
    if view.wrapping:
        raise Refused(f"Lines are wrapped. {console.keymap.label('wrap')} cuts them instead.")
    view.scroll_sideways(distance)


scroll_left, scroll_right = partial(_sideways, -_SIDEWAYS), partial(_sideways, _SIDEWAYS)
