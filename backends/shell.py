"""Building shell text in which a value never becomes syntax."""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.core.placeholders import AT_RUN_TIME, Field, formatted, split, variable

_INERT = re.compile(r"[A-Za-z0-9_@%+:,./-]+")
_WILDCARD = r"(\*+|\?|\[!?[A-Za-z0-9_.-]+\])"
_NUMBERS = ("attempt", "node_rank", "master_port")  # unquoted, so that arithmetic takes them
_FUNCTION = r"BASH_FUNC_(\w[\w.:-]*)(?:%%|\(\))"
RESUME_ARGS = "{resume_args}"


def word(template: str, values: Mapping[str, str]) -> str:
    """Quote a template as one shell word. Run-time placeholders read their variables."""
    pieces, text = [], ""
    for part in split(template, {*values, *AT_RUN_TIME}):
        if isinstance(part, str):
            text += part
        elif part.name in values:
            text += formatted(part, values[part.name])
        else:
            pieces += [quote(text) if text else "", f'"{_at_run_time(part)}"']
            text = ""
    return "".join(pieces) + (quote(text) if text or not pieces else "")


def words(templates: Sequence[str], values: Mapping[str, str]) -> str:
    return " ".join(word(template, values) for template in templates)


def glob(template: str, values: Mapping[str, str]) -> str:
    """Quote a pattern so that the user's wildcards stay live, and those inside a value do not."""
    pieces = []
    for part in split(template, {*values, *AT_RUN_TIME}):
        if isinstance(part, str):
            runs = re.split(_WILDCARD, part)
            pieces += [run if i % 2 else quote(run) for i, run in enumerate(runs) if run]
        elif part.name in values:
            pieces.append(quote(formatted(part, values[part.name])))
        else:
            pieces.append(f'"{_at_run_time(part)}"')
    return "".join(pieces)


def _at_run_time(field: Field) -> str:
    reference = f"${{{variable(field.name)}}}"
    if re.fullmatch(r"0?[0-9]{1,2}d", field.format):
        return f"$(printf %{field.format} {reference})"
    return reference


def code(template: str, values: Mapping[str, str], extra: dict[str, str]) -> str:
    """Return the user's shell code with its placeholders filled in.

    A value that could be syntax is not written into the code: it is read from a variable, quoted
    to suit its place. So even where the place is misjudged, it stays data. Variables that this
    needs beyond the usual ones are added to `extra`. `{resume_args}` becomes "$@".
    """
    quoting, pieces = _Quoting(), []
    for part in split(template, {*values, *AT_RUN_TIME, "resume_args"}):
        if isinstance(part, str):
            pieces.append(quoting.read(part))
        elif part.name == "resume_args":
            pieces.append(quoting.around("$@"))
        elif part.name not in values:
            pieces.append(quoting.around(_at_run_time(part), is_number=part.name in _NUMBERS))
        elif _INERT.fullmatch(value := formatted(part, values[part.name])):
            pieces.append(value)
        elif part.format:
            name = f"JOBTERM__{len(extra)}"
            extra[name] = value
            pieces.append(quoting.around(f"${{{name}}}"))
        else:
            pieces.append(quoting.around(f"${{{variable(part.name)}}}"))
    return "".join(pieces)


class _Quoting:
    """Follows which quotes are open in shell code."""

    _TOKEN = re.compile(r"""(?s)\\.|\$\(|(?<!\S)#[^\n]*|['"()]""")

    def __init__(self) -> None:
        self._open = [""]

    def read(self, text: str) -> str:
        position = 0
        while position < len(text):
            if self._open[-1] == "'":
                position = text.find("'", position) + 1
                if not position:
                    break
                self._open.pop()
            elif match := self._TOKEN.search(text, position):
                comment_in_quotes = match[0][0] == "#" and self._open[-1] == '"'
                position = match.start() + 1 if comment_in_quotes else match.end()
                self._take(match[0])
            else:
                break
        return text

    def _take(self, token: str) -> None:
        inside = self._open[-1]
        if (inside, token) in (('"', '"'), ("(", ")")):
            self._open.pop()
        elif token == "$(" or (inside != '"' and token in ("'", '"', "(")):
            self._open.append(token[-1])

    def around(self, expansion: str, *, is_number: bool = False) -> str:
        """Write the expansion so that it gives one word at the present place."""
        inside = self._open[-1]
        quoted = expansion if is_number or inside == '"' else f'"{expansion}"'
        return f"'{quoted}'" if inside == "'" else quoted


def exports(variables: Mapping[str, str]) -> str:
    """Write lines that set variables without showing them in any process's arguments.

    Bash's exported functions, such as `module`, are defined again if bash reads the lines.
    """
    functions = "".join(
        f'[ -z "$BASH_VERSION" ] || eval {quote(f"{named[1]} {body}; export -f {named[1]}")}\n'
        for name, body in variables.items()
        if body.startswith("() {") and (named := re.fullmatch(_FUNCTION, name))
    )
    return functions + "".join(
        f"export {name}={quote(value)}\n"
        for name, value in variables.items()
        if name.isascii() and name.isidentifier()
    )
