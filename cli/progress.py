"""Progress on stderr, redrawn in place by Rich. Off a terminal nothing is drawn or imported."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from jobterm.core import clock
from jobterm.core.text import one_line
from jobterm.core.units import short_size

if TYPE_CHECKING:
    from rich.live import Live

BAR_WIDTH = 20
_REDRAW_EVERY = 0.1


def bar(share: float) -> str:
    """Draw a bar as text, since `wait` prints it into files too."""
    full = round(max(0.0, min(1.0, share)) * BAR_WIDTH)
    return "█" * full + "░" * (BAR_WIDTH - full)


class LiveLines:
    """Lines that replace the ones before, and are wiped at the end."""

    def __init__(self) -> None:
        self.on = sys.stderr.isatty()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wipe()

    def show(self, lines: Sequence[str]) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if self._live is None:
            console = Console(stderr=True)
            self._live = Live(
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
            console.show_cursor()  # or a kill or Ctrl-Z would leave it hidden
        text = Text("\n".join(map(one_line, lines)), no_wrap=True, overflow="ellipsis")
        self._live.update(text, refresh=True)

    def wipe(self) -> None:
        live, self._live = self._live, None
        if live:
            live.stop()


class CopyProgress(LiveLines):
    """A bar for copying and pulling. A quick copy shows nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._drawn = clock.monotonic()

    def __call__(self, done: int, total: int) -> None:
        if done >= total:
            self.wipe()
        elif self.on and clock.monotonic() - self._drawn > _REDRAW_EVERY:
            self._drawn = clock.monotonic()
            sizes = f"{short_size(done / 2**20)} of {short_size(total / 2**20)}"
            self.show([f"copying {bar(done / total)} {sizes}"])
