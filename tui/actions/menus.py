"""Help, the palette, the filter, themes and the like."""

from collections.abc import Iterable
from time import localtime, strftime

from jobterm.core.errors import BadInput
from jobterm.themes.load import Theme, load_theme, theme_files
from jobterm.tui.action_table import ACTIONS, SCOPES, Action
from jobterm.tui.actions.copy import put_on_clipboard
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.settings import themes_folder
from jobterm.tui.render.text import fit
from jobterm.tui.screens.dialogs import LinePrompt
from jobterm.tui.screens.picker import Choice, Picker

_OTHER_WORDS = {
    "cancel": "kill stop",
    "signal": "kill",
    "resume": "retry rerun",
    "move_top": "priority",
    "quit": "exit",
}


def _action_choices(console: Console, actions: Iterable[Action]) -> list[Choice[str]]:
    choices = []
    for action in actions:
        keys = " ".join(console.keymap.keys(action.name, console.main_screen.active.scopes))
        if why := console.obstacle(action):
            label, aside = [*fit([(keys, "muted")], 12), (action.help, "muted")], "not now"
        else:
            label, aside = [*fit([(keys, "accent bold")], 12), (action.help, "")], ""
        searched = f"{action.name} {_OTHER_WORDS.get(action.name, '')}"
        choices.append(Choice(action.name, label, aside, SCOPES[action.scope], why, searched))
    return choices


def help(console: Console) -> object:
    scopes = [scope for scope in SCOPES if scope in console.main_screen.active.scopes]
    scopes.sort(key=lambda scope: {"list": 1, "console": 2, "move": 3}.get(scope, 0))
    actions = [action for scope in scopes for action in ACTIONS if action.scope == scope]
    choices = [choice._replace(detail="") for choice in _action_choices(console, actions)]
    return console.push_screen(
        Picker("Keys", choices, console.perform, verb="run", searchable=True)
    )


def palette(console: Console) -> object:
    actions = sorted(
        ACTIONS, key=lambda a: (bool(console.obstacle(a)), a.scope != "console", a.scope == "move")
    )
    choices = [choice._replace(section="") for choice in _action_choices(console, actions)]
    return console.push_screen(
        Picker("Actions", choices, console.perform, verb="run", searchable=True, most_lines=14)
    )


def filter(console: Console) -> object:
    def apply(text: str) -> None:
        try:
            console.feed.set_filter(text)
        except BadInput as error:
            console.main_screen.set_notice(str(error), "warn")
        else:
            console.main_screen.set_notice("")

    hint = "text, state:failed, lr=0.001, loss<0.5, !word"
    return console.push_screen(LinePrompt("Filter", console.feed.filter, hint, apply, live=True))


def undo(console: Console) -> None:
    # The last change may still be on its way.
    console.changes.when_done(lambda: _undo_last(console))


def _undo_last(console: Console) -> None:
    if not console.changes.undo_stack:
        raise Refused(
            "There is nothing to undo. Moves, holds, pauses, edits and sends can be undone."
        )
    last = console.changes.undo_stack.pop()
    # Otherwise the next undo would undo this one, and never reach what came before.
    console.change(last._replace(work=lambda: last.work()._replace(undo=None)))


def refresh(console: Console) -> None:
    console.feed.refresh()
    console.hint("Refreshing.")


def command_log(console: Console) -> object:
    choices = [
        Choice(
            entry.detail or entry.text,
            [(strftime("%H:%M:%S ", localtime(entry.at)), "muted"), (entry.text[:300], entry.role)],
            detail=(entry.detail or entry.text).strip(),
            searched=entry.detail,
        )
        for entry in sorted([*console.message_log, *console.commands], reverse=True)
    ]
    picker = Picker(
        "Commands and messages",
        choices,
        lambda text: put_on_clipboard(console, text, "it"),
        verb="copy",
        searchable=True,
        wide=True,
    )
    return console.push_screen(picker)


def theme(console: Console) -> object:
    if console.no_color:
        raise Refused("NO_COLOR is set, so themes have no effect.")
    before, themes = console.paint.theme, []
    for name in theme_files(themes_folder()):
        try:
            themes.append(load_theme(name, themes_folder()))
        except BadInput as error:
            console.show_error(error)

    def keep(chosen: Theme) -> None:
        console.use_theme(chosen)
        console.background(
            "memory",
            lambda: console.saved_state.pick_theme(chosen.name, console.context.config.theme),
            lambda _: console.say(f"The theme is now {chosen.name}."),
        )

    picker = Picker(
        "Theme",
        [Choice(each, [(each.name, "bold")], each.description) for each in themes],
        keep,
        verb="keep",
        first=next((at for at, each in enumerate(themes) if each.name == before.name), 0),
        preview=console.use_theme,
        otherwise=lambda: console.use_theme(before),
    )
    return console.push_screen(picker)


def quit(console: Console) -> None:
    console.leave()
