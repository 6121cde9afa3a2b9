"""When the queue will be done: `plan`, played forward on how long like jobs took."""

from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from jobterm.core.job import ACTIVE, DIRECT
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, plan
from jobterm.core.rows import Row

_JOBS_PLAYED = 150  # past this, the rest are taken to go at the same pace


class Forecast(NamedTuple):
    ends: Mapping[int, float] = {}
    done_by: float | None = None  # None if some job's turn or length cannot be told


def forecast(rows: Mapping[int, Row], facts: Facts, now: float) -> Forecast:
    """Foresee the ends of this machine's direct and pool jobs. Running rows carry `remaining`."""
    rows = {key: _back_home(row) if row.members else row for key, row in rows.items()}
    played = (row for row in rows.values() if row.backend == DIRECT or row.pool)
    own = {row.id: row for row in played if row.machine == facts.machine_id}
    lengths = _Lengths(own.values(), now)
    order = Order(rows)
    due = [row for row in order.waiting if row.id in own and row.state == "queued"]
    due = [row for row in due if row.id not in order.stuck]
    active = [row for row in order.active if row.id in own]
    playing = {row.id: row for row in (*active, *due[:_JOBS_PLAYED])}
    # Jobs that will not be played still hold up those that wait for them.
    before = (other for row in due[:_JOBS_PLAYED] for other in order.predecessors(row))
    fixed = {row.id: row for row in before if row.id not in own or row.state == "held"}
    ends = _play(playing, fixed, lengths, _without_own_processes(facts, active), now)
    if not playing or len(ends) < len(playing):
        return Forecast(ends)
    stretch = (len(active) + len(due)) / len(playing)
    return Forecast(ends, now + (max(ends.values()) - now) * stretch)


def _back_home(row: Row) -> Row:
    """Leave schedulers out of a waiting job's pool: they can only make it end sooner."""
    asks = [ask for ask in row.asks if not ask.site.scheduled]
    return row._replace(remote="", backend=DIRECT, members=asks)


class _Lengths:
    def __init__(self, rows: Iterable[Row], now: float) -> None:
        self._now = now
        self._seen: dict[object, list[float]] = {}
        for row in rows:
            end = row.ended if row.state == "done" else None
            if row.state in ACTIVE and row.remaining is not None:
                end = now + row.remaining
            if row.started and end:
                for kin in self._kin(row):
                    self._seen.setdefault(kin, []).append(end - row.started)
        self._means = {kin: sum(seen) / len(seen) for kin, seen in self._seen.items()}

    @staticmethod
    def _kin(row: Row) -> tuple[object, ...]:
        """List the keys by which a job is like others, the closest first: step, name, program."""
        program = tuple(row.command.split()[:2])
        return (row.batch_id, row.step), (row.project, row.name), (row.batch_id, program)

    def left(self, row: Row) -> float | None:
        if row.state == "paused":
            return None
        spent = self._now - row.started if row.state in ACTIVE and row.started else 0.0
        left = row.remaining
        if left is None:
            usual = next((self._means[k] for k in self._kin(row) if k in self._means), None)
            left = usual - spent if usual is not None and usual >= spent else None
        return left if left is None or not row.time else min(left, max(0, row.time - spent))


def _without_own_processes(facts: Facts, active: list[Row]) -> Facts:
    """Show the GPUs of running jobs as empty, as they will be once those end."""
    machines = dict(facts.machines)
    for remote, machine in machines.items():
        if isinstance(machine, Machine):
            held = {number for row in active if row.remote == remote for number in row.gpu_ids}
            gpus = tuple(
                gpu._replace(processes=(), memory_used=0, others_seen=0)
                if gpu.number in held
                else gpu
                for gpu in machine.gpus
            )
            machines[remote] = machine._replace(gpus=gpus)
    return facts._replace(machines=machines)


def _play(
    playing: Mapping[int, Row],
    fixed: Mapping[int, Row],
    lengths: _Lengths,
    facts: Facts,
    now: float,
) -> dict[int, float]:
    rows = {**fixed, **playing}
    ends: dict[int, float] = {}
    coming: list[tuple[float, int]] = []

    def begin(row: Row, at: float) -> None:
        if (left := lengths.left(row)) is not None:
            ends[row.id] = at + left
            heappush(coming, (at + left, row.id))

    for row in playing.values():
        if row.state in ACTIVE:
            begin(row, now)
    while True:
        for start in (planned := plan(Order(rows), facts)).starts:
            begin(row := rows[start.id], now)
            if row.pool:
                row = row.asking(next(a for a in row.asks if a.site == planned.sites[row.id]))
            rows[row.id] = row._replace(state="running", gpu_ids=start.gpu_ids)
        if not coming:
            return ends
        now, job_id = heappop(coming)
        del rows[job_id]
