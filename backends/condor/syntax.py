"""Writing values into submit descriptions and ClassAds so that they stay values."""

import re
from collections.abc import Iterable


def literal(text: str) -> str:
    """For a submit description, where `$(` expands and a line break starts a command."""
    return printable(text).replace("$", "$(DOLLAR)")


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def label(text: str) -> str:
    """A ClassAd string for display. `$$(` would expand when the job is matched."""
    return '"' + re.sub(r"[\"\\$]", "_", printable(text))[:200] + '"'


def environment_entry(name: str, value: str) -> str:
    """One variable, for the inside of `environment = "..."`."""
    quoted = value.replace("$", "$(DOLLAR)").replace("'", "''").replace('"', '""')
    return f"{name}='{quoted}'"


def among(attribute: str, words: Iterable[str]) -> str:
    """An expression that is true if the attribute is one of these plain words."""
    return f'stringListMember({attribute} ?: "", "{",".join(words)}")'
