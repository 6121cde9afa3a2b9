"""Progress on stderr, redrawn in place. Off a terminal nothing is drawn."""

import sys
from collections.abc import Sequence

from jobterm.cli.terminal import terminal_width
from jobterm.core import clock
from jobterm.core.text import cropped, one_line
from jobterm.core.units import short_size

_BAR_WIDTH = 20
_REDRAW_EVERY = 0.1


def bar(share: float) -> str:
    full = round(max(0.0, min(1.0, share)) * _BAR_WIDTH)
    return "█" * full + "░" * (_BAR_WIDTH - full)


class LiveLines:
    def __init__(self) -> None:
        self.on = sys.stderr.isatty()
        self._shown: Sequence[str] = ()

    def __enter__(self) -> "LiveLines":
        return self

    def __exit__(self, *_: object) -> None:
        self.show(())

    def show(self, lines: Sequence[str]) -> None:
        if self.on and lines != self._shown:
            width = (terminal_width(sys.stderr) or 80) - 1
            back = f"\x1b[{len(self._shown)}F" if self._shown else ""
            text = "".join(f"{cropped(one_line(line), width)}\n" for line in lines)
            print(f"{back}\x1b[J{text}", end="", file=sys.stderr, flush=True)
            self._shown = lines


class CopyProgress(LiveLines):
    """For copying and pulling. A quick copy shows nothing."""

    def __enter__(self) -> "CopyProgress":
        self._drawn = clock.monotonic()
        return self

    def __call__(self, done: int, total: int) -> None:
        if done >= total:
            self.show(())
        elif clock.monotonic() - self._drawn > _REDRAW_EVERY:
            self._drawn = clock.monotonic()
            sizes = f"{short_size(done / 2**20)} of {short_size(total / 2**20)}"
            self.show([f"copying {bar(done / total)} {sizes}"])
