"""Finds a file to launch: recent ones first, then what the typed path may go on to be."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from jobterm.tui.completion import paths_starting
from jobterm.tui.dialogs.picker import Choice, Picker
from jobterm.tui.shell import shell_of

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

    def on_mount(self) -> None:
        assert self._field
        self._field.placeholder = "The path of a queue file, sbatch script or submit file"
        self.narrow("")

    def narrow(self, query: str) -> None:
        def listed(choices: list[Choice[str]]) -> None:
            self._listed = query
            self.show_choices(choices)

        work = partial(self._choices_for, query)
        shell_of(self).background("paths", work, listed, latest_only=True)

    def complete(self) -> None:
        if self._field and self._shown and self._listed == self._field.value:
            self._field.value = self._shown[self._at].value
            self._field.cursor_position = len(self._field.value)

    async def choose(self) -> None:
        assert self._field
        typed = self._field.value
        path = self._shown[self._at].value if self._shown and self._listed == typed else typed
        if path:
            await self.answer(path)

    async def answer(self, value: str) -> None:
        assert self._field
        if value.endswith("/"):
            self._field.value = value
            self._field.cursor_position = len(value)
        else:
            await super().answer(value)

    def _choices_for(self, query: str) -> list[Choice[str]]:
        choices = [
            Choice(path, [(path, "accent" * path.endswith("/"))], _kind(path))
            for path in paths_starting(query, ".")
            if query or path.endswith("/") or _kind(path)
        ]
        choices.sort(key=lambda choice: (choice.value != query, not choice.aside))
        recent = [
            Choice(path, [(os.path.basename(path), "bold")], os.path.dirname(path), "Recent")
            for path in ([] if query else self._recent()[:5])
            if os.path.exists(path)
        ]
        return recent + [choice._replace(section="Here" * bool(recent)) for choice in choices]


def _kind(path: str) -> str:
    return "" if path == "pyproject.toml" else _KINDS.get(os.path.splitext(path)[1], "")
