"""Finds a file to launch: recent ones first, then what the typed path may go on to be."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from jobterm.tui.completion import paths_starting
from jobterm.tui.dialogs.dialog import text_field
from jobterm.tui.dialogs.picker import Choice, Picker
from jobterm.tui.shell import shell_of

_HINT = "The path of a queue file, sbatch script or submit file"
_KINDS = {
    ".toml": "queue file",
    **dict.fromkeys((".sh", ".sbatch", ".slurm"), "script"),
    **dict.fromkeys((".sub", ".submit", ".condor"), "submit file"),
}


class FilePicker(Picker[str]):
    KEYS: ClassVar = Picker.KEYS | {"tab": "complete"}
    LEAST_HEIGHT = 12

    def __init__(self, recent: Callable[[], Sequence[str]], then: Callable[[str], object]) -> None:
        super().__init__("Open", [], then, verb="open", searchable=True)
        self._recent = recent
        self._listed: str | None = None
        self._to_complete: str | None = None
        self._path = self._field = text_field(placeholder=_HINT)

    def on_mount(self) -> None:
        self.narrow("")

    def narrow(self, query: str) -> None:
        def listed(choices: list[Choice[str]]) -> None:
            self._listed = query
            self.show_choices(choices)
            if self._to_complete == query == self._path.value:
                self.complete()

        work = partial(self._choices_for, query)
        shell_of(self).background("paths", work, listed, latest_only=True)

    def complete(self) -> None:
        """Later, if the list has not caught up with what was typed."""
        typed = self._path.value
        self._to_complete = None if self._listed == typed else typed
        self._type(self._chosen_path())

    async def choose(self) -> None:
        if path := self._chosen_path():
            await self.answer(path)

    async def answer(self, value: str) -> None:
        if value.endswith("/"):
            self._type(value)
        else:
            await super().answer(value)

    def _chosen_path(self) -> str:
        """What was typed, if the list has not caught up with that."""
        typed = self._path.value
        return self._shown[self._at].value if self._shown and self._listed == typed else typed

    def _type(self, path: str) -> None:
        self._path.value = path
        self._path.cursor_position = len(path)

    def _choices_for(self, query: str) -> list[Choice[str]]:
        choices = [
            Choice(path, [(path, "accent" if path.endswith("/") else "")], _kind(path))
            for path in paths_starting(query, ".")
            if query or path.endswith("/") or _kind(path)
        ]
        choices.sort(key=lambda choice: (choice.value != query, not choice.aside))
        recent = [
            Choice(path, [(os.path.basename(path), "bold")], os.path.dirname(path), "Recent")
            for path in ([] if query else self._recent()[:5])
            if os.path.exists(path)
        ]
        return recent + [choice._replace(section="Here" if recent else "") for choice in choices]


def _kind(path: str) -> str:
    return "" if path == "pyproject.toml" else _KINDS.get(os.path.splitext(path)[1], "")
