"""How jobs show in a notebook."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from html import escape

from jobterm.core.job import ENDED
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_env

_ROWS_SHOWN = 60
_METRICS_SHOWN = 6


def counted(rows: Sequence[Row]) -> str:
    states = Counter(row.state for row in rows)
    return ", ".join(f"{count} {state}" for state, count in states.items()) or "no job"


def table(rows: Sequence[Row]) -> str:
    shown = rows[:_ROWS_SHOWN]
    params = list({name: None for row in shown for name in row.params})
    metrics = list({name: None for row in shown for name in row.metrics})[:_METRICS_SHOWN]
    lines = [_line("th", ["id", "name", "state", *params, *metrics, "reason"])]
    for row in shown:
        cells = [row.ref, row.name, row.state]
        cells += [masked_env(row.params).get(name, "") for name in params]
        cells += [f"{row.metrics[name]:.4g}" if name in row.metrics else "" for name in metrics]
        lines.append(_line("td", [*cells, row.reason]))
    cut = f" (the first {len(shown)} are shown)" if len(shown) < len(rows) else ""
    return f"<table>{''.join(lines)}</table><p>{counted(rows)}{cut}</p>"


def _line(tag: str, cells: Sequence[str]) -> str:
    # A notebook takes what stands between dollar signs for TeX.
    texts = (escape(cell).replace("$", "<span>$</span>") for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


def progress_bar() -> Callable[[Sequence[Row]], None]:
    """Return a function that shows how far jobs are. Outside a notebook it does nothing."""
    if "ipykernel" not in sys.modules:
        return lambda rows: None
    handle, last = sys.modules["IPython.display"].DisplayHandle(), ""

    def show(rows: Sequence[Row]) -> None:
        nonlocal last
        done = sum(1 if row.state in ENDED else row.progress or 0 for row in rows)
        bar = f'<progress value="{done:.2f}" max="{len(rows)}"></progress> {counted(rows)}'
        if bar != last:
            draw, last = handle.update if last else handle.display, bar
            draw({"text/html": bar, "text/plain": counted(rows)}, raw=True)

    return show
