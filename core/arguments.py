"""The settings that a command spells out, as `NAME=VALUE` or `--NAME VALUE`."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.placeholders import names_in

_WORD = re.compile(r"""(?:[^\s'"\\;|&]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|[;|&]+""", re.S)
_ASSIGNMENT = re.compile(r"(?:--?|\+{1,2})?([A-Za-z_][\w./@-]*)=")
_OPTION = re.compile(r"--?([A-Za-z][\w.-]*)")
_NUMBER = re.compile(r"-?\.?[0-9]")


class Arguments(NamedTuple):
    settings: Mapping[str, str]  # a switch has the value "true"
    others: Sequence[str]  # the program, and the words that name nothing


class _Setting(NamedTuple):
    name: str  # empty for a word that sets nothing
    at: int  # the word that holds the value
    start: int | None  # where in that word the value starts; None for a switch


@lru_cache(maxsize=256)
def arguments_of(command: str) -> Arguments:
    """Read a command as a shell would spell it."""
    if "'" in command or '"' in command or "\\" in command or ";" in command:
        words = [_unquoted(word) for word in _WORD.findall(command.replace("\\\n", " "))]
    else:
        words = command.split()
    settings: dict[str, str] = {}
    others = []
    for name, at, start in _settings(words):
        if not name:
            others.append(words[at])
            continue
        value = "true" if start is None else words[at][start:]
        settings[name] = f"{settings[name]} {value}" if name in settings else value
    return Arguments(settings, others)


def differing_settings(
    jobs: Iterable[tuple[str, str]], params: Collection[str] = ()
) -> dict[tuple[str, str], dict[str, str]]:
    """For each job's name and command, give the settings that tell it from the other jobs.

    A setting counts if it has several values, if only some runs of a program have it, or if it is
    one of `params` elsewhere. A value made from placeholders only repeats the parameters. Other
    words that differ between jobs of one name are the setting `args`.
    """
    pairs = dict.fromkeys(jobs)
    parsed = {command: arguments_of(command) for command in dict.fromkeys(c for _, c in pairs)}
    if len(parsed) < 2:
        return {}
    values: dict[str, set[str]] = {}
    programs: dict[tuple[str, ...], set[frozenset[str]]] = {}
    fixed = {}
    for command, (settings, others) in parsed.items():
        if "{" in command:
            settings = {n: v for n, v in settings.items() if "{" not in v or not names_in(v)}
        fixed[command] = settings
        programs.setdefault(tuple(others[:2]), set()).add(frozenset(settings))
        for name, value in settings.items():
            values.setdefault(name, set()).add(value)
    differing = {name for name, seen in values.items() if len(seen) > 1 or name in params}
    for kinds in programs.values():
        differing |= frozenset.union(*kinds) - frozenset.intersection(*kinds)
    shared: dict[str, set[str]] = {}
    for name, command in pairs:
        others = parsed[command].others
        shared.setdefault(name, set(others)).intersection_update(others)
    found = {}
    for name, command in pairs:
        own = found[name, command] = {n: v for n, v in fixed[command].items() if n in differing}
        if rest := [word for word in parsed[command].others if word not in shared[name]]:
            own.setdefault("args", " ".join(rest))
    return found


def with_setting(
    command: str | tuple[str, ...], name: str, value: str
) -> str | tuple[str, ...] | None:
    """Change the value that a command gives a setting. None if it gives it none."""
    spans = list(_WORD.finditer(command)) if isinstance(command, str) else []
    words = [_unquoted(each[0]) for each in spans] if isinstance(command, str) else list(command)
    own = [s for s in _settings(words) if s.start is not None and same_name(s.name, name)]
    if not own:
        return None
    _, at, start = own[-1]  # the one that most programs go by
    word = words[at][:start] + value
    if isinstance(command, tuple):
        return (*command[:at], word, *command[at + 1 :])
    quoted = words[at][:start] + shlex.quote(value)
    return command[: spans[at].start()] + quoted + command[spans[at].end() :]


def same_name(first: str, second: str) -> bool:
    return first.replace("-", "_") == second.replace("-", "_")


def _unquoted(word: str) -> str:
    return "".join(shlex.split(word)) if "'" in word or '"' in word or "\\" in word else word


def _settings(words: Sequence[str]) -> Iterator[_Setting]:
    at = 0
    while at < len(words):
        word, following = words[at], words[at + 1] if at + 1 < len(words) else None
        if "=" in word and (found := _ASSIGNMENT.match(word)):
            yield _Setting(found[1], at, found.end())
        elif word[:1] != "-" or not (found := _OPTION.fullmatch(word)):
            yield _Setting("", at, None)
        elif _is_value(following, after_short=word[1] != "-"):
            at += 1
            yield _Setting(found[1], at, 0)
        else:
            yield _Setting(found[1] if word[1] == "-" else "", at, None)
        at += 1


def _is_value(word: str | None, *, after_short: bool) -> bool:
    """Tell whether the option before takes this word. In `python -u train.py`, it does not."""
    if word is None or _NUMBER.match(word):
        return word is not None
    return not (after_short or word[:1] in tuple("-;|&<>") or _ASSIGNMENT.match(word))
