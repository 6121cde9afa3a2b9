"""What an attempt uses over time, from its `usage` file."""

from contextlib import suppress
from dataclasses import dataclass, field

FIELDS = ("cpus", "memory_mib", "gpu_percent", "gpu_memory_mib")
_TITLES = ("CPUs in use", "memory in MiB", "GPU use in %", "GPU memory in MiB")
_MOST_POINTS = 400


@dataclass
class Samples:
    """Takes the lines of `sh/sample.sh` as they come. Memory stays bounded."""

    offset: int = 0  # how much of the file has been read
    points: list[list[float]] = field(default_factory=list)  # seconds since the start, and FIELDS
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0])  # over time, of CPUs and GPU use
    peaks: list[float] = field(default_factory=lambda: [0.0, 0.0])  # of the two memories
    cpu_seconds: float = 0.0
    gpu_idle_for: float = 0.0

    def read(self, data: bytes, started: float) -> None:
        whole = data[: data.rfind(b"\n") + 1]
        self.offset += len(whole)
        for line in whole.splitlines():
            with suppress(ValueError):  # a full disk cut it short
                moment, cpu_seconds, memory, peak, *gpu = map(float, line.split())
                self._add(moment - started, cpu_seconds, memory, peak, gpu if len(gpu) == 2 else [])

    def _add(
        self, at: float, cpu_seconds: float, memory: float, peak: float, gpu: list[float]
    ) -> None:
        if (span := at - (self.points[-1][0] if self.points else 0)) < 1:
            return
        # A process that left its parent takes its seconds with it when it ends.
        used, self.cpu_seconds = max(0.0, cpu_seconds - self.cpu_seconds), cpu_seconds
        busy, held = gpu or (0.0, 0.0)
        self.sums = [self.sums[0] + used, self.sums[1] + busy * span]
        self.peaks = [max(self.peaks[0], peak), max(self.peaks[1], held)]
        self.gpu_idle_for = self.gpu_idle_for + span if gpu and not busy else 0.0
        if len(self.points) >= _MOST_POINTS:
            self.points = self.points[::2]
        self.points.append([at, round(used / span, 2), memory, *gpu])

    def latest(self) -> dict[str, float]:
        return dict(zip(FIELDS, self.points[-1][1:], strict=False)) if self.points else {}

    def overall(self) -> dict[str, float]:
        """Return the mean use and the peak memory."""
        if not self.points:
            return {}
        cpus, busy = (each / self.points[-1][0] for each in self.sums)
        values = (round(cpus, 2), self.peaks[0], round(busy), self.peaks[1])
        return dict(zip(FIELDS[: max(map(len, self.points)) - 1], values, strict=False))

    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """Return each figure by the minute."""
        curves = {
            f"{title}, by minute": [(p[0] / 60, p[at]) for p in self.points if len(p) > at]
            for at, title in enumerate(_TITLES, 1)
        }
        return {title: points for title, points in curves.items() if points}
