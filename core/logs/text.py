"""Making a log's text safe to show."""

import re

# Compiled on first use, by re's own cache: most commands only ever see printable text.
_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"
    r"|\x1b[ -/]*[0-~]?"
)
# With the marks that reverse the direction of text or break a line.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: str) -> str:
    """Without escape sequences and control characters. Newlines and tabs stay."""
    if text.isprintable():
        return text
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(_ESCAPE, "", text)
    return re.sub(_CONTROL, "", text)


def visible_line(raw: bytes) -> str:
    """What a line that redraws itself with carriage returns finally says."""
    end = len(raw)
    while end > 0:
        start = raw.rfind(b"\r", 0, end)
        text = plain(raw[start + 1 : end].decode(errors="replace")).rstrip()
        if text:
            return text
        end = start
    return ""


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
