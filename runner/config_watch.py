"""Noticing that the config was saved, for the processes that stay up for days."""

import time
from contextlib import suppress

from jobterm.core.config import config_text
from jobterm.core.store.rowcache import signature

# An editor leaves the file empty or missing for a moment, and then partly written.
_SAVING, _SAVING_IF_EMPTY = 0.1, 1.0


def version_of(path: str) -> str:
    """Return a stamp that differs after the file has changed, and is empty while it is missing."""
    with suppress(OSError):
        return signature(path)
    return ""


class ConfigWatch:
    def __init__(self, path: str, known_text: str | None) -> None:
        self._path, self._text = path, known_text
        self._version: str | None = None

    def new_text(self) -> str | None:
        """Return the file's text once after each change. Raises BadInput if it is unreadable."""
        if (version := version_of(self._path)) == self._version:
            return None
        known, self._version, self._text = self._text, version, None
        if (text := config_text(self._path)) != known:
            time.sleep(_SAVING if text else _SAVING_IF_EMPTY)
            if version_of(self._path) != version:
                self._text = known
                return None
        self._text = text
        return None if text == known else text
