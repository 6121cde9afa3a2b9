"""What the console remembers between runs. It lives in the state folder, not in the config."""

import contextlib
import os
from typing import Any

import tomli

from jobterm.core.store import disk

_HISTORY = 100


class Memory:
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
