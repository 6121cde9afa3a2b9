"""The console's settings: the config, the theme, and what it remembers between runs."""

import contextlib
import os
from typing import Any

import tomli

from jobterm.core.config import Config, config_from, config_path
from jobterm.core.errors import BadInput
from jobterm.core.store import disk
from jobterm.runner.config_watch import ConfigWatch
from jobterm.runner.context import Context
from jobterm.themes.load import Theme, load_theme
from jobterm.tui.keymap import Keymap

_HISTORY = 100


class SavedState:
    """The picked theme and the forms' earlier entries, kept in the state folder."""

    def __init__(self, state_folder: str) -> None:
        self._path = os.path.join(state_folder, "console.toml")

    def theme(self, configured: str) -> str:
        """Name the picked theme, unless the config's `theme` was changed after the pick."""
        saved = self._read()
        picked = saved.get("theme")
        return picked if isinstance(picked, str) and saved.get("over") == configured else ""

    def pick_theme(self, name: str, configured: str) -> None:
        self._write(self._read() | {"theme": name, "over": configured})

    def history(self, field: str) -> list[str]:
        """List a field's earlier entries, newest first."""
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
    name = "terminal" if _lacks_colors() else saved_state.theme(config.theme) or config.theme
    return load_theme(name or "dark", themes_folder())


class ConfigFollower:
    """Rereads the config when it changes, since a console is open for days."""

    def __init__(self, context: Context, saved_state: SavedState) -> None:
        self._context, self._saved_state = context, saved_state
        self._watch = ConfigWatch(context.config_path, context.good_config_text)
        self._was_refused = False

    def reload(self) -> tuple[Keymap, Theme | None] | None:
        """Put a changed config in use, and return its keys, and its theme if that is new.

        A config with a mistake raises BadInput once, and changes nothing.
        """
        old = self._context.config
        try:
            if (text := self._watch.new_text()) is None:
                return None
            config = config_from(self._context.config_path, text)
            keymap = Keymap(config.keys)
            theme = chosen_theme(config, self._saved_state) if config.theme != old.theme else None
        except BadInput:
            self._was_refused = True
            raise
        if config == old and not self._was_refused:
            return None
        self._was_refused = False
        self._context.use_config(config)
        return keymap, theme


def _lacks_colors() -> bool:
    """Tell whether a theme's own colours would be lost, or rounded to sixteen."""
    from rich.console import Console

    system = Console(force_terminal=True).color_system
    return bool(os.environ.get("NO_COLOR")) or system in (None, "standard")
