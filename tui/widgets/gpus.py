"""The GPU pane: one line a card, with its recent use and who is on it."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from jobterm.core.machine import Gpu, Machine
from jobterm.core.rows import Row
from jobterm.core.units import short_size
from jobterm.tui.draw import Line, bar, fit, joined, sparkline
from jobterm.tui.scene import Scene
from jobterm.tui.widgets.lines import Button
from jobterm.tui.widgets.pane import TextPane

_HISTORY = 60


class GpuPane(TextPane):
    def __init__(self, heading: Callable[[], Line]) -> None:
        super().__init__()
        self.note = ""
        """Why there is nothing to list."""
        self._heading = heading
        self._scene = Scene()
        self._use: dict[tuple[str, int], deque[float]] = defaultdict(lambda: deque(maxlen=_HISTORY))

    def heading(self) -> Sequence[Button]:
        return [(self._heading(), None)]

    def update(self, scene: Scene) -> None:
        for remote, machine in scene.machines.items():
            before = self._scene.machines.get(remote)
            for gpu in machine.gpus if not before or before.seen != machine.seen else ():
                if gpu.utilization is not None:
                    self._use[remote, gpu.number].append(gpu.utilization / 100)
        self._scene = scene
        self.resized()

    def resized(self) -> None:
        machines = self._scene.machines
        cards = [(remote, gpu) for remote, machine in machines.items() for gpu in machine.gpus]
        problems = [
            f"{remote}: {machine.gpu_problem}" if remote else machine.gpu_problem
            for remote, machine in machines.items()
            if machine.gpu_problem
        ]
        note = "" if cards else "; ".join(problems) or ("none" if machines else "")
        if note != self.note:
            self.note = note
            self.refresh()
        widths = (
            max((len(_place(remote, gpu)) for remote, gpu in cards), default=0),
            max((len(_model(gpu)) for _, gpu in cards), default=0),
        )
        lines = [self._line(remote, gpu, *widths) for remote, gpu in cards]
        self.show(lines + [[(f"! {problem}", "warn")] for problem in problems if cards])

    def _line(self, remote: str, gpu: Gpu, place_width: int, model_width: int) -> Line:
        width = self.app.size.width
        head = [
            (_place(remote, gpu).rjust(place_width) + " ", "bold"),
            *fit([(_model(gpu), "")], min(model_width, 11 if width < 110 else 24)),
        ]
        if gpu.error:
            return joined([head, [(f"! {gpu.error}", "bad")]])
        history = list(self._use[remote, gpu.number])
        spark = sparkline(history, 6 if width < 110 else min(width // 8, 40))
        use = [
            ("·" * spark.count(" "), "border"),
            (spark.lstrip(), "accent"),
            ("    –" if gpu.utilization is None else f"{gpu.utilization:4}%", "bold"),
        ]
        rows = self._scene.on_gpus.get((remote, gpu.number), ())
        users = _users(gpu, rows, self._scene.machines[remote])
        parts = [head, use, _memory(gpu, 4 if width < 110 else min(width // 12, 20)), _heat(gpu)]
        return joined([*parts, users], " " if width < 90 else "  ")


def _place(remote: str, gpu: Gpu) -> str:
    return f"{remote} {gpu.number}".strip()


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
        [(f"{process.user or 'someone'}: ", "warn"), (process.command or f"pid {process.pid}", "")]
        for process in gpu.processes
        if not process.job
    ]
    if ours or others:
        return joined(ours + others, ", ")
    if gpu.claimed_by:
        return [(f"reserved by {gpu.claimed_by}", "warn")]
    if machine.allowed_gpus is not None and gpu.number not in machine.allowed_gpus:
        return [("not for jobterm's use", "muted")]
    if gpu.processes or (gpu.memory_used or 0) >= machine.gpu_free_below:
        return [(f"in use: {short_size(gpu.memory_used or 0)} is taken", "warn")]
    return [("free", "good")]
