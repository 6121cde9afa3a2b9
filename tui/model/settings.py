"""What the console remembers between runs. It lives in the state folder, not in the config."""

import contextlib
import os
from functools import partial
from typing import TYPE_CHECKING, Any

import tomli

from jobterm.core.config import Config, config_path, load_config
from jobterm.core.errors import BadInput
from jobterm.core.store import disk
from jobterm.core.store.rowcache import signature
from jobterm.themes.load import Theme, load_theme
from jobterm.tui.base_app import lacks_colors
from jobterm.tui.keymap import Keymap

if TYPE_CHECKING:
    from jobterm.tui.app import Console

_HISTORY = 100


class SavedState:
    def __init__(self, state_folder: str) -> None:
        self._path = os.path.join(state_folder, "console.toml")

    def theme(self, configured: str) -> str:
        """The picked theme, unless the config's `theme` was changed after the pick."""
        saved = self._read()
        picked = saved.get("theme")
        return picked if isinstance(picked, str) and saved.get("over") == configured else ""

    def pick_theme(self, name: str, configured: str) -> None:
        self._write(self._read() | {"theme": name, "over": configured})

    def history(self, field: str) -> list[str]:
        """Newest first."""
        values = self._read().get(f"{field}_history")
        return [str(value) for value in values] if isinstance(values, list) else []

    def add(self, field: str, value: str) -> None:
        values = [value, *(old for old in self.history(field) if old != value)]
        self._write(self._read() | {f"{field}_history": values[:_HISTORY]})

    def _read(self) -> dict[str, Any]:
        try:
            with open(self._path, "rb") as file:
                return tomli.load(file)
        except (OSError, ValueError):
            return {}

    def _write(self, table: dict[str, Any]) -> None:
        import tomli_w

        # A full disk may cost a preference, but must not fail the launch that it came with.
        with contextlib.suppress(OSError, UnicodeError):
            disk.replace(self._path, tomli_w.dumps(table).encode(), durable=False)


def themes_folder() -> str:
    return os.path.join(os.path.dirname(config_path()), "themes")


def chosen_theme(config: Config, saved_state: SavedState) -> Theme:
    name = "terminal" if lacks_colors() else saved_state.theme(config.theme) or config.theme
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
            theme = chosen_theme(config, console.saved_state) if config.theme != old.theme else None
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
        console.main_screen.inspector.log.welcome = []  # it names keys, and is made again
        console.use_theme(theme or console.paint.theme)
        console.say("The changed config is in use.")


def _version() -> str:
    try:
        return signature(config_path())
    except OSError:
        return ""
