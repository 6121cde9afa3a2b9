"""Finding the words of a command that name what it runs, as opposed to what it reads or writes."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

_SHELLS = r"(ba|da|z|k)?sh"
_INTERPRETERS = (
    rf"{_SHELLS}|source|\.|i?python[\d.]*|pypy[\d.]*|Rscript|julia|perl|ruby|node|lua"
    r"|torchrun|accelerate|deepspeed|horovodrun|pytest"
)
# These run the rest of their arguments as a command.
_WRAPPERS = (
    r"env|exec|command|time|timeout|nice|ionice|nohup|stdbuf|taskset|numactl|xvfb-run|srun"
    r"|mpirun|mpiexec|uv|poetry|pdm|pixi|conda|mamba|micromamba"
    r"|if|then|elif|else|while|until|do|!|\{"
)
_MODULES_THAT_RUN = r"torch\.distributed\.\w+|accelerate\.\S+|cProfile|pdb|mpi4py|pytest"
_WRAPPERS_OWN = r"-.*|\w+=.*|[\d.,:-]+[smhd]?|run"
_SCRIPT = r".*\.(py|sh|bash|[Rr]|jl|pl|rb|[cm]?js|lua)"
_TOKEN = r"""(?sx) (?P<comment>\#[^\n]*) | (?P<heredoc><<) | (?P<redirect>[<>][>&|]?)
    | (?P<end>[;&|()\n]) | \\\n | (?P<word>(?: \\. | '[^']*' | "(?:\\.|[^"\\])*" | [^\s;&|()<>] )+)
"""


class Word(NamedTuple):
    text: str  # without its quotes, and with `~` for $HOME
    start: int
    end: int


def simple_commands(code: str) -> Iterator[list[Word]]:
    """The commands of shell code, without their redirections, up to any here-document."""
    words: list[Word] = []
    redirected = False
    for token in re.finditer(_TOKEN, code):
        if token.lastgroup == "heredoc":
            break
        if token.lastgroup == "end":
            yield words
            words = []
        elif token.lastgroup == "word" and not redirected:
            with suppress(ValueError):  # an open quote, which the shell will report
                text = "".join(shlex.split(token[0]))
                words.append(Word(re.sub(r"^\$(HOME|\{HOME\})/", "~/", text), *token.span()))
        redirected = token.lastgroup == "redirect"
    yield words


def programs(words: Sequence[str]) -> list[int]:
    """The positions of a command's program, of its wrappers, and of an interpreter's script."""
    found: list[int] = []
    named = True  # whether the next word can only be a program
    for position, word in enumerate(words):
        name = os.path.basename(word)
        if re.fullmatch(_WRAPPERS_OWN, word, re.S):
            named = named and not re.fullmatch(r"-[^=]*", word)  # its value may follow
        elif re.fullmatch(_WRAPPERS, name):
            found.append(position)
        elif re.fullmatch(_INTERPRETERS, name):
            return [*found, position, *_script(words, position)]
        elif named or re.fullmatch(_SCRIPT, name):
            return [*found, position]
    return found


def _script(words: Sequence[str], interpreter: int) -> list[int]:
    for position in range(interpreter + 1, len(words)):
        word, before = words[position], words[position - 1]
        if before == "-m" and re.fullmatch(_MODULES_THAT_RUN, word):
            continue
        if before in ("-m", "-c") or _takes_code(words, position):
            break
        if word.startswith("-") or word == "launch":
            continue
        if re.fullmatch(_SCRIPT, word, re.S) or not before.startswith("-"):
            return [position]
    return []


def _takes_code(words: Sequence[str], position: int) -> bool:
    is_shell = any(re.fullmatch(_SHELLS, os.path.basename(word)) for word in words[:position])
    return is_shell and bool(re.fullmatch(r"-[a-z]*c", words[position - 1]))


def inner_code(words: Sequence[str]) -> int | None:
    """The position of CODE in `bash -c CODE`."""
    found = programs(words)
    if not (found and re.fullmatch(_SHELLS, os.path.basename(words[found[-1]]))):
        return None
    return next((at for at in range(found[-1] + 2, len(words)) if _takes_code(words, at)), None)


def assignments(words: Sequence[str]) -> list[int]:
    """The positions of NAME=VALUE words that set a variable, and are not a program's arguments."""
    found = []
    for position, word in enumerate(words):
        if re.match(r"\w+=", word):
            found.append(position)
        elif word != "export" and not re.fullmatch(f"{_WRAPPERS}|{_WRAPPERS_OWN}", word, re.S):
            break
    return found
