"""Drawing a search's next points, and pruning its running ones, from what the store holds."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from jobterm.backends.base import capabilities
from jobterm.core import search, transitions
from jobterm.core.files.changes import with_params
from jobterm.core.job import ENDED, Job
from jobterm.core.metrics.curve import Curve
from jobterm.core.metrics.goal import Goal, find_name, parse_goal
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.runner.context import Context
from jobterm.runner.metrics.histories import Histories

AT_ONCE = 4  # trials, where `max_parallel` does not say: each learns only from those before it


def due_for_drawing(order: Order, machine: str) -> list[Row]:
    """Pick the points whose turn is next. Of direct jobs, only one of a sweep is drawn ahead."""
    undrawn = [each for each in order.alike if each[0].undrawn and each[0].state == "queued"]
    if not undrawn:
        return []
    ahead = Counter(row.group for row in order.waiting if row.state == "queued" and not row.undrawn)
    running, due = Counter(row.group for row in order.active), []
    for row in (row for alike in undrawn for row in alike[: alike[0].max_parallel or AT_ONCE]):
        is_next = capabilities(row.site).own_queue or not ahead[row.group]
        has_room = ahead[row.group] + running[row.group] < (row.max_parallel or AT_ONCE)
        waits = row.id in order.stuck or order.predecessors(row)
        if is_next and has_room and row.machine == machine and not waits:
            ahead[row.group] += 1
            due.append(row)
    return due


class Searches:
    """Draws and prunes the trials of sweeps.

    It remembers only the curves of ended trials, so a new runner goes on where one stopped.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._curves: dict[tuple[int, str], Curve] = {}

    def tend(self, rows: Sequence[Row], to_draw: Sequence[Row]) -> bool:
        """Act for the sweeps among these rows. Return whether any job changed."""
        changed = False
        running = [row for row in rows if row.prune and row.state == "running" and not row.stopping]
        for group in {row.group for row in (*running, *to_draw)}:
            trials = self._trials([row for row in rows if row.group == group])
            own = {row.id for row in running if row.group == group}
            changed |= self._prune([job for job in trials if job.id in own], trials)
            for row in (row for row in to_draw if row.group == group):
                trials.append(self._draw(self._context.store.get(row.id), trials))
                changed = True
        return changed

    def _trials(self, rows: Sequence[Row]) -> list[Job]:
        context, trials = self._context, []
        earlier = context.store.get(rows[0].id).earlier_trials
        for job_id in (*earlier, *(r.id for r in rows if not r.undrawn and r.state != "skipped")):
            try:
                trials += context.jobs([job_id])
            except (DamagedJob, NoSuchJob):
                continue  # it was cleaned away
        return [job for job in trials if not job.undrawn]

    def _draw(self, job: Job, trials: Sequence[Job]) -> Job:
        goal = parse_goal(job.spec.goal)
        known = [
            search.Trial(each.params, self._best(each, goal))
            for each in trials
            if each.state != "cancelled"
        ]
        # With too little to learn from, it keeps the random values of its launch.
        values = search.suggested(job.space, known, goal, seed=len(known)) or {}

        def drawn(now: Job) -> Job:
            return with_params(now, values)._replace(undrawn=False) if now.undrawn else now

        return self._context.store.update([job.id], drawn)[0]

    def _best(self, job: Job, goal: Goal) -> float | None:
        point = self._curve(job, goal).best(maximize=goal.maximize)
        return point[1] if point and job.state in ("done", "pruned") else None

    def _prune(self, running: Sequence[Job], trials: Sequence[Job]) -> bool:
        if not running:
            return False
        goal = parse_goal(running[0].spec.goal)
        curves = {job.id: self._curve(job, goal) for job in trials}
        whole = [curves[job.id] for job in trials if job.state == "done" and curves[job.id]]
        changed = False
        for job in running:
            others = [curve for key, curve in curves.items() if key != job.id]
            if why := search.why_behind(curves[job.id], others, whole, goal):
                self._context.store.update([job.id], partial(_pruned, job.attempt.token, why))
                changed = True
        return changed

    def _curve(self, job: Job, goal: Goal) -> Curve:
        key = (job.id, job.attempt.token)
        if (curve := self._curves.get(key)) is None:
            found = Histories(self._context, [job]).of(job).curves()
            curve = found.get(find_name(goal.name, found) or "", Curve())
            if job.state in ENDED and job.stale_metrics is None:
                self._curves[key] = curve
        return curve


def _pruned(token: str, why: str, job: Job) -> Job:
    return transitions.stop_early(job, "pruned", why) if job.attempt.token == token else job
