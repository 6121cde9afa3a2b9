"""The config and the theme that it names. A console is open for days, so it follows the file."""

import os
from functools import partial
from typing import TYPE_CHECKING

from jobterm.core.config import Config, config_path, load_config
from jobterm.core.errors import BadInput
from jobterm.core.store.rowcache import signature
from jobterm.themes.load import Theme, load_theme
from jobterm.tui.keymap import Keymap
from jobterm.tui.memory import Memory
from jobterm.tui.shell import lacks_colors

if TYPE_CHECKING:
    from jobterm.tui.app import Console


def themes_folder() -> str:
    return os.path.join(os.path.dirname(config_path()), "themes")


def chosen_theme(config: Config, memory: Memory) -> Theme:
    name = "terminal" if lacks_colors() else memory.theme(config.theme) or config.theme
    return load_theme(name or "dark", themes_folder())


class ConfigFollower:
    def __init__(self, console: "Console") -> None:
        self._console = console
        self._seen: str | None = None
        self._read: str | None = None
        self._was_refused = False

    def look(self) -> None:
        """In the feed's thread. A config with a mistake is told once, and changes nothing."""
        before, self._seen = self._seen, _version()
        # An editor leaves the file empty or missing for a moment, so it must stay the same a while.
        if self._seen != before or self._seen == self._read:
            return
        self._read = self._seen
        console, old = self._console, self._console.context.config
        try:
            config = load_config()
            keymap = Keymap(config.keys)
            theme = chosen_theme(config, console.memory) if config.theme != old.theme else None
        except BadInput as error:
            self._was_refused = True
            console.deliver(partial(console.say, f"The last settings stay: {error}", "bad"))
            return
        if config != old or self._was_refused:
            self._was_refused = False
            console.context.use_config(config)
            console.deliver(partial(self._show, keymap, theme))

    def _show(self, keymap: Keymap, theme: Theme | None) -> None:
        console = self._console
        console.keymap = keymap
        console.desk.inspector.log.welcome = []  # it names keys, and is made again
        console.use_theme(theme or console.paint.theme)
        console.say("The changed config is in use.")


def _version() -> str:
    try:
        return signature(config_path())
    except OSError:
        return ""
