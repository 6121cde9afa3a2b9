"""The last Python traceback in a log, whole and cut to the user's own frames."""

import re
from typing import NamedTuple

from jobterm.core.logs.lines import MAX_LINE
from jobterm.core.logs.summary import TAIL_BYTES
from jobterm.core.text import visible_line

_HEADER = "Traceback (most recent call last):"
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_LIBRARY = re.compile(r'[/\\](?:site|dist)-packages[/\\]|/lib(?:64)?/python3[.\d]*/|"<frozen ')
_RANK = re.compile(r"\[(?:rank|default)\d+\]:|\d+:(?= )")
# When one worker fails, the others lose their connection, and then the launcher gives up.
_LOST_PEER = re.compile(r"NCCL|Connection (?:closed|reset) by peer")
_LAUNCHER = re.compile(r"ChildFailedError|CalledProcessError|ProcessExitedException")
# Ray names a task's exception, and goes on with the task's own frames and message.
_WRAPPER = re.compile(r"^[\w.]+Error\(\w+\): .{0,20}\w+::")
_EXCEPTION = re.compile(r"[A-Za-z_][\w.<>]*(?:\(\w+\))?(?::|\s*$)")
_MESSAGE_LINES = 4


class Traceback(NamedTuple):
    whole: str
    own: str
    exception: str  # "ValueError: bad shape"


def tail_lines(tail: bytes) -> list[str]:
    lines = tail[-2 * TAIL_BYTES :].split(b"\n")
    return [visible_line(line)[:MAX_LINE] for line in lines]


def last_traceback(tail: bytes) -> Traceback | None:
    return find_traceback(tail_lines(tail))[0]


def find_traceback(lines: list[str]) -> tuple[Traceback | None, int]:
    """Find the traceback that best says what went wrong, and the index of its first line."""
    starts = [at for at, line in enumerate(lines) if line.endswith(_HEADER)][-16:]
    blocks = [(at, block) for at in starts if (block := _block(lines, at))]
    if not blocks:
        return None, 0
    blocks = [found for found in blocks if not is_from_launcher(_exception(found[1]))] or blocks
    if _LOST_PEER.search(_exception(blocks[-1][1])):
        ranks = [found for found in blocks if _RANK.match(lines[found[0]])]
        blocks = [found for found in ranks if not _LOST_PEER.search(_exception(found[1]))] or blocks
    start, last = blocks.pop()
    whole, own = last, _own(last)
    while blocks and (link := _link(lines, start)):
        start, cause = blocks.pop()
        whole, own = [*cause, "", link, "", *whole], [*_own(cause), "", link, "", *own]
    return Traceback("\n".join(whole), "\n".join(own), _exception(last)), start


def is_from_launcher(exception: str) -> bool:
    return _LAUNCHER.search(exception) is not None


def _block(lines: list[str], start: int) -> list[str]:
    """Cut out the header, the frames and the exception, without a launcher's prefix."""
    if start and "Exception ignored" in lines[start - 1]:
        return []
    rank = _RANK.match(lines[start])
    prefix = lines[start][: -len(_HEADER)] if rank else ""
    own = (line for line in lines[start + 1 :] if line.startswith(prefix.rstrip()))
    block, strays = [_HEADER], 0  # other processes' lines may fall among its own
    body = (line[len(prefix) :] for line in own)
    for line in body:
        if not line or line.endswith(_HEADER):
            return []
        if line.startswith(" "):
            block.append(line)
        elif _WRAPPER.search(line):
            block.append(f"  {line}")
        elif _EXCEPTION.match(line) and len(block) > 1:
            block.append(line)
            break
        elif (strays := strays + 1) > _MESSAGE_LINES:
            return []
    else:
        return []
    if block[-1].endswith(":"):
        for _, line in zip(range(_MESSAGE_LINES), body, strict=False):
            if not line or line.endswith(_HEADER):
                break
            block.append(line)
    return block


def _exception(block: list[str]) -> str:
    at = next(at for at, line in enumerate(block) if at and not line.startswith(" "))
    return " ".join(line.strip() for line in block[at : at + 2])


def _link(lines: list[str], start: int) -> str:
    before = lines[max(0, start - 2) : start]
    return next((line[line.find(t) :] for line in before for t in _CHAINED if t in line), "")


def _own(block: list[str]) -> list[str]:
    """Keep the user's own frames, or all if there is none."""
    frames = [line for line in block if line.startswith('  File "')]
    if all(_LIBRARY.search(frame) for frame in frames):
        return block
    kept: list[str] = []
    hidden = 0
    for line in block:
        is_frame = line.startswith('  File "')
        if is_frame and _LIBRARY.search(line):
            hidden += 1
        elif not hidden or is_frame or not line.startswith(" "):
            if hidden:
                kept.append(f"  … {hidden} library frame{'s' * (hidden > 1)}")
            kept.append(line)
            hidden = 0
    return kept
