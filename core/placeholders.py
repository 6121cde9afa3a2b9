"""Placeholders: `{name}` is replaced only when the name is known, and nothing else is touched."""

import re
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.errors import BadInput

# Known only once the attempt runs, so the run script supplies them.
AT_RUN_TIME = ("attempt", "node_rank", "host_addr", "master_addr", "master_port", "checkpoint")
RESERVED = ("id", "name", "run_dir", "source_dir", "gpus", "nnodes", "resume_args", *AT_RUN_TIME)
NAME = r"[A-Za-z][A-Za-z0-9_.-]*"
_FIELD = rf"\{{({NAME})(?::([^{{}}\s]{{1,16}}))?\}}"
_PLACEHOLDER = rf"(?<!\$)(?:\{{{_FIELD}\}}|{_FIELD})"  # compiled only once some text has a brace


class Field(NamedTuple):
    name: str
    format: str = ""


def split(template: str, known: Container[str]) -> Iterator[str | Field]:
    """Split a template into literal text and fields."""
    position = 0
    for start, end, name, part in _candidates(template) if "{" in template else ():
        if name in known:
            yield template[position:start]
            yield part
            position = end
    yield template[position:]


@lru_cache(maxsize=256)  # each point of a sweep asks again
def _candidates(template: str) -> list[tuple[int, int, str, str | Field]]:
    return [
        (*m.span(), m[1] or m[3], m[0][1:-1] if m[1] else Field(m[3], m[4] or ""))
        for m in re.finditer(_PLACEHOLDER, template)
    ]


@lru_cache(maxsize=256)
def names_reserved(template: str) -> bool:
    """Tell whether a template has a placeholder that no parameter can fill."""
    return any(name in RESERVED for _, _, name, _ in _candidates(template))


def names_in(template: str) -> set[str]:
    """Find every word that is written as a placeholder, known or not."""
    return {match[3] for match in re.finditer(_PLACEHOLDER, template) if match[3]}


def fill(template: str, values: Mapping[str, str]) -> str:
    if "{" not in template:
        return template
    text = ""
    for part in split(template, values):
        text += part if isinstance(part, str) else formatted(part, values[part.name])
    return text


def formatted(field: Field, value: str) -> str:
    if not field.format:
        return value
    if not re.search(r"[0-9]{4}", field.format):  # a huge width would fill the memory
        for convert in (int, float, str):
            try:
                return format(convert(value), field.format)
            except (ValueError, OverflowError):
                continue
    raise BadInput(
        f"{{{field.name}:{field.format}}} cannot format '{value}': "
        "use a Python format such as 03d or .2f"
    )


@lru_cache(maxsize=256)
def variable(name: str) -> str:
    """Name the environment variable that carries a placeholder to the job."""
    return "JOBTERM_" + name.upper().replace(".", "_").replace("-", "_")
