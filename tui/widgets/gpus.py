"""The GPU pane: one line a card, with its recent use and who is on it."""

from collections import defaultdict, deque

from jobterm.tui.model.view_model import ViewModel
from jobterm.tui.render.text import Line
from jobterm.tui.widgets.pane import Heading, TextPane

_HISTORY = 300


class GpuPane(TextPane):
    def __init__(self, heading: Heading) -> None:
        super().__init__(heading)
        self.note = ""
        """Why there is nothing to list."""
        self._view_model = ViewModel()
        self._detailed = False
        self._use: dict[tuple[str, int], deque[float]] = defaultdict(lambda: deque(maxlen=_HISTORY))

    def update(self, model: ViewModel) -> None:
        for remote, machine in model.machines.items():
            before = self._view_model.machines.get(remote)
            for gpu in machine.gpus if not before or before.seen != machine.seen else ():
                if gpu.utilization is not None:
                    self._use[remote, gpu.number].append(gpu.utilization / 100)
        self._view_model = model
        self.resized()

    def show_detail(self, detailed: bool) -> None:
        if detailed != self._detailed:
            self._detailed = detailed
            self.resized()

    def resized(self) -> None:
        machines = self._view_model.machines
        problems = [
            f"{remote}: {machine.gpu_problem}" if remote else machine.gpu_problem
            for remote, machine in machines.items()
            if machine.gpu_problem
        ]
        has_cards = any(machine.gpus for machine in machines.values())
        lines = [*(self._card_lines() if has_cards else ()), *self._cluster_lines()]
        if lines:
            note, lines = "", [*lines, *([(f"! {p}", "warn")] for p in problems if has_cards)]
        else:
            note, lines = "; ".join(problems) or ("none" if machines else ""), []
        if note != self.note:
            self.note = note
            self.refresh()
        self.show(lines)

    def _cluster_lines(self) -> list[Line]:
        if not (free := {site: each for site, each in self._view_model.free_gpus.items() if each}):
            return []
        from jobterm.tui.render.cluster_gpus import free_gpu_lines

        return free_gpu_lines(free, self.app.size.width - 4)

    def _card_lines(self) -> list[Line]:
        from jobterm.tui.render.gpu_cards import Card, in_detail, summaries

        cards = []
        for remote, machine in self._view_model.machines.items():
            for gpu in machine.gpus:
                key = (remote, gpu.number)
                jobs = self._view_model.on_gpus.get(key, ())
                cards.append(Card(remote, machine, gpu, list(self._use[key]), jobs))
        width = self.app.size.width
        if self._detailed:
            return in_detail(cards, width, self.inner_height - len(self._cluster_lines()))
        return summaries(cards, width)
