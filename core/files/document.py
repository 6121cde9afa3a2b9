"""Reading a TOML file as people save it, and pointing at the line that is wrong."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from jobterm.core.errors import BadInput, did_you_mean

MAX_FILE_BYTES = 1 << 20
MAX_NESTING = 16
KeyPath = tuple[str | int, ...]
_SYNTAX_HINTS = (
    ("[“”‘’„]", 'Replace the curly quotes with straight ones (").'),
    ("[\u00a0\u200b\u202f\ufeff]", "The line holds an invisible character: type its spaces anew."),
    (r"^\s*```", "Remove the Markdown fence around the text."),
    (r"^\s*\[job\]", "Write [[job]], with two brackets, before each step."),
    (r"^\s*[\w.-]+\s*:", "Write key = value, with an equals sign."),
    (r"=\s*(True|False|yes|no)\b", "Write true or false, in lower case."),
    (r'"[^"]*\\[^"\\nt]', "Inside double quotes a backslash escapes: use single quotes."),
    (r"=\s*(\"[^\"]*|'[^']*)$", "Close the quote before the end of the line."),
    (r"=\s*[^\s\"'\[{]", 'Text, sizes, times and ranges need quotes, as in time = "90m".'),
)


class Spelled(str):
    """A TOML float as it was written, so that 1e-3 stays 1e-3."""


def encoding_of(data: bytes) -> str:
    """Tell UTF-8, UTF-16 and UTF-32 apart, with or without a byte order mark."""
    return json.detect_encoding(data)


def read_text(path: str, *, strict: bool = True, limit: int = MAX_FILE_BYTES) -> str:
    """Read a user's file as text. Unless `strict`, replace bad bytes and cut a long file short."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.{_neighbour(path)}") from None
    if strict and len(data) > limit:
        raise BadInput(
            f"{path} is over the limit of {limit >> 20} MiB: use a sweep, or split the file"
        )
    try:
        text = data.decode(encoding_of(data), "strict" if strict else "replace")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    return re.sub("\r+\n|\r", "\n", text)


def _neighbour(path: str) -> str:
    folder, name = os.path.split(path)
    if os.path.lexists(path) or not os.path.isdir(folder or "."):
        return ""
    return did_you_mean(name, os.listdir(folder or ".")[:2000])


class Document:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._text = text
        self.table = self._parse()

    def _parse(self) -> dict[str, Any]:
        import tomli

        too_deep = BadInput(f"{self.name} nests more than {MAX_NESTING} levels deep: flatten it")
        try:
            table = tomli.loads(self._text, parse_float=Spelled)
        except tomli.TOMLDecodeError as error:
            line = self._text.split("\n")[error.lineno - 1]
            hint = next((fix for sign, fix in _SYNTAX_HINTS if re.search(sign, line[:500])), "")
            if "overwrite" in error.msg and not line.lstrip().startswith("["):
                hint = "This key is set twice: remove one, or put [[job]] before the next step."
            raise BadInput(f"{self.name}:{error.lineno}: {error.msg}. {hint}".strip()) from None
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise BadInput(f"{self.name}: {error}") from None
        if _depth(table) > MAX_NESTING:
            raise too_deep
        return table

    def where(self, path: KeyPath) -> str:
        """Find a key's file and line. The parser keeps no positions, so the text is searched."""
        position = 0
        for index, part in enumerate(path):
            if isinstance(part, int):
                name = re.escape(str(path[index - 1]))
                headers = list(re.finditer(rf"(?m)^[ \t]*\[\[\s*{name}\s*\]\]", self._text))
                position = headers[part].start() if part < len(headers) else position
            else:
                key = rf"(?m)^(?:[^#\n]*?[\s{{,\[.])??[\"']?({re.escape(part)})[\"']?[ \t]*[=\].]"
                line_start = self._text.rfind("\n", 0, position) + 1
                found = re.compile(key).search(self._text, line_start)
                position = found.start(1) if found else position
        return f"{self.name}:{self._text.count(chr(10), 0, position) + 1}"

    @contextmanager
    def blame(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            raise BadInput(f"{self.where(path)}: {error}") from None

    def section(self, table: Mapping[str, Any], *path: str) -> dict[str, Any]:
        value = table.get(path[-1], {})
        if not isinstance(value, dict):
            raise BadInput(f"{self.where(path)}: write [{'.'.join(path)}] as a table of keys")
        return value

    def refuse_unknown(self, table: Iterable[str], known: Iterable[str], *path: str | int) -> None:
        for key in table:
            with self.blame(*path, key):
                check_known(key, known)


def check_known(key: str, known: Iterable[str]) -> None:
    if key not in known:
        hint = did_you_mean(key.replace("-", "_"), known) or f" Known keys: {', '.join(known)}."
        raise BadInput(f"unknown key '{key[:80]}'.{hint}")


def _depth(table: dict[str, Any]) -> int:
    depth, level = 0, list[Any]([table])
    while level and depth <= MAX_NESTING:
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for each in children for child in each if isinstance(child, dict | list)]
        depth += 1
    return depth
