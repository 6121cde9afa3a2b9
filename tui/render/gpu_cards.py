"""What the GPU pane says of each card: one line, or, zoomed, a chart and its processes too."""

from collections.abc import Sequence
from typing import NamedTuple

from jobterm.core.machine import Gpu, GpuProcess, Machine, is_settling
from jobterm.core.policy.gpus import occupants
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_text
from jobterm.core.units import short_size
from jobterm.tui.render.layout import SIDE_BY_SIDE_FROM
from jobterm.tui.render.text import Line, area_chart, bar, fit, joined, sparkline

_TALLEST_CHART = 16


class Card(NamedTuple):
    remote: str
    machine: Machine
    gpu: Gpu
    history: Sequence[float]
    """Its use from 0 to 1, the latest last."""
    jobs: Sequence[Row]

    @property
    def place(self) -> str:
        return f"{self.remote} {self.gpu.number}".strip()


def summaries(cards: Sequence[Card], width: int) -> list[Line]:
    place_width = max(len(card.place) for card in cards)
    model_width = max(len(_model(card.gpu)) for card in cards)
    return [_summary(card, place_width, model_width, width) for card in cards]


def in_detail(cards: Sequence[Card], width: int, height: int) -> list[Line]:
    """Draw each card with its processes and a chart. The charts share the spare height."""
    spare = height + 1 - sum(2 + len(card.gpu.processes) for card in cards)
    chart_height = max(2, min(spare // len(cards), _TALLEST_CHART))
    lines: list[Line] = []
    for card, summary in zip(cards, summaries(cards, width), strict=True):
        chart = _chart(card.history, width, chart_height) if card.history else []
        lines += [summary, *chart, *(_process(each, card) for each in card.gpu.processes), []]
    return lines[:-1]


def _summary(card: Card, place_width: int, model_width: int, width: int) -> Line:
    gpu, narrow = card.gpu, width < SIDE_BY_SIDE_FROM
    head = [
        (card.place.rjust(place_width) + " ", "bold"),
        *fit([(_model(gpu), "")], min(model_width, 11 if narrow else 24)),
    ]
    if gpu.error:
        return joined([head, [(f"! {gpu.error}", "bad")]])
    spark = sparkline(card.history, 6 if narrow else min(width // 8, 40))
    use = [
        *_with_dotted_past(spark),
        ("    –" if gpu.utilization is None else f"{gpu.utilization:4}%", "bold"),
    ]
    memory = _memory(gpu, 4 if narrow else min(width // 12, 20))
    users = _users(gpu, card.jobs, card.machine)
    return joined([head, use, memory, _heat(gpu), users], " " if width < 90 else "  ")


def _chart(history: Sequence[float], width: int, height: int) -> list[Line]:
    *upper, lowest = area_chart(history, width - 10, height)
    labels = ["100% ┤", *["     │"] * (height - 2)]
    lines = [[(label, "muted"), (row, "accent")] for label, row in zip(labels, upper, strict=True)]
    return [*lines, [("  0% ┤", "muted"), *_with_dotted_past(lowest)]]


def _with_dotted_past(columns: str) -> Line:
    """Fill the time before the console began to look with dots."""
    return [("·" * columns.count(" "), "border"), (columns.lstrip(), "accent")]


def _process(process: GpuProcess, card: Card) -> Line:
    job = next((row for row in card.jobs if row.id == process.job), None)
    owner = (f"{job.id} {job.label}", "accent") if job else (process.user or "someone", "warn")
    return [
        (f"      pid {process.pid:<8}", "muted"),
        (("–" if process.memory is None else short_size(process.memory)).rjust(6) + "  ", ""),
        owner,
        (f"  {_command(process)}", ""),
    ]


def _command(process: GpuProcess) -> str:
    return masked_text(process.command)


def _model(gpu: Gpu) -> str:
    return gpu.name.removeprefix("NVIDIA ").removeprefix("GeForce ")


def _memory(gpu: Gpu, width: int) -> Line:
    if not gpu.memory_total or gpu.memory_used is None:
        return fit([("memory n/a", "muted")], width + 10)
    share = gpu.memory_used / gpu.memory_total
    amount = f"{gpu.memory_used / 1024:.1f}/{gpu.memory_total / 1024:.0f}G"
    return [*bar(share, width, "warn" if share > 0.9 else "good"), (amount.rjust(9) + " ", "")]


def _heat(gpu: Gpu) -> Line:
    degrees = "–" if gpu.temperature is None else f"{gpu.temperature}°C"
    watts = "–" if gpu.power is None else f"{gpu.power}W"
    hot = (gpu.temperature or 0) >= 85
    return [(degrees.rjust(4), "bad bold" if hot else "muted"), (watts.rjust(5) + " ", "muted")]


def _users(gpu: Gpu, rows: Sequence[Row], machine: Machine) -> Line:
    ours = [[(f"{row.id} ", "accent"), (row.label, "")] for row in rows]
    others = [
        [
            (f"{process.user or 'someone'}: ", "warn"),
            (_command(process) or f"pid {process.pid}", ""),
        ]
        for process in occupants(gpu, machine)
        if not process.job
    ]
    if ours or others:
        return joined(ours + others, ", ")
    if gpu.claimed_by:
        return [(f"reserved by {gpu.claimed_by}", "warn")]
    if machine.allowed_gpus is not None and gpu.number not in machine.allowed_gpus:
        return [("not for jobterm's use", "muted")]
    if occupants(gpu, machine) or (gpu.memory_used or 0) >= machine.gpu_free_below:
        return [(f"in use: {short_size(gpu.memory_used or 0)} is taken", "warn")]
    return [("in use a moment ago", "muted") if is_settling(gpu, machine) else ("free", "good")]
