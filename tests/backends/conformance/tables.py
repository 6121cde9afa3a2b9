"""The tables in docs/backends.md."""

import re

from tests.harness import ROOT

_PAGE = ROOT / "docs" / "backends.md"


def _table(corner):
    """By row and then by backend: "yes", "refused" or "passed over"."""
    (block,) = re.findall(rf"(?m)^\| {corner} \|.*\n(?:\|.*\n)+", _PAGE.read_text())
    head, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()
    )
    return {
        name: {
            backend: re.match("yes|refused|passed over", cell)[0]
            for backend, cell in zip(head[1:], cells, strict=True)
        }
        for names, *cells in rows
        for name in re.findall(r"`(\w+)`", names)
    }


KEYS = _table("key")
CONDITIONS = _table("condition")
WITH_SCRIPT = _table("with `script`")


def marked(table, backend, word):
    return {name for name, row in table.items() if row.get(backend) == word}
