"""Why each waiting job waits, by the same plan that the runner follows."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import ADOPTED, Site
from jobterm.core.machine import Machine, occupancy
from jobterm.core.policy.gpus import gpu_shortage
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import BETWEEN_MEMBERS, Facts, Outlook, at_the_limit, plan
from jobterm.core.rows import Row, condition_key, condition_sets
from jobterm.runner.context import Context
from jobterm.runner.sites.status import SiteStatus

_ABOUT_TO_START = "about to start"
_CHECKING_GPUS = "the GPUs are being checked"


def is_momentary(row: Row) -> bool:
    """Whether a waiting job is only waiting for the runner to get to it."""
    return row.reason in ("", _ABOUT_TO_START, _CHECKING_GPUS)


class WaitReasons:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._condition_texts: dict[str, str] = {}
        self._shown: dict[int, tuple[Row, Row]] = {}  # a stored row, and how it is shown

    def version(self, machines: Mapping[str, Machine]) -> object:
        """Return a value that differs whenever a reason may, with the jobs themselves unchanged."""
        conditions = self._context.cache.version("wait-for", self._context.machine_id)
        return conditions, [(bool(each.seen), occupancy(each)) for each in machines.values()]

    def facts(self, machines: Mapping[str, Machine], sites: Sequence[SiteStatus]) -> Facts:
        context = self._context
        self._condition_texts = dict(context.cache.get("wait-for", context.machine_id) or {})
        known: dict[str, Machine | str] = dict(machines)
        for status in sites:
            if status.problem and not capabilities(status.site).allocates:
                known[status.site.remote] = f"waiting for its host: {status.problem}"
        silent = {each.site: Outlook(each.problem) for each in sites if each.problem}
        return Facts(context.machine_id, known, self._unmet_condition, context.draining, silent)

    def explained(
        self,
        order: Order,
        machines: Mapping[str, Machine],
        sites: Sequence[SiteStatus],
        told: Mapping[str, str],
    ) -> dict[str, Row]:
        """Return the waiting jobs' rows with their reasons. `told` has the schedulers' own."""
        if not order.waiting:
            return {}
        facts = self.facts(machines, sites)
        planned, elsewhere = plan(order, facts).reasons, _on_other_members(order, facts)
        problems = {status.site: status.problem for status in sites}
        here = machines[""]
        rows, before, self._shown = {}, self._shown, {}
        for row in order.waiting:
            key, stuck = str(row.id), order.stuck.get(row.id)
            if row.is_packed and row.holder == "dependency" and not stuck:  # its workers left it
                row = row._replace(
                    state="queued", holder="", submit_attempted=False, scheduler_id=""
                )
            if (
                row.stopping
                or row.machine == ADOPTED
                or (row.state == "held" and (row.holder == "user" or not stuck))
            ):
                continue
            reason = stuck.reason if stuck else planned.get(row.id) or told.get(key)
            if not here.seen and not row.remote and reason and reason == gpu_shortage(row, here):
                reason = _CHECKING_GPUS
            reason = reason or _plain_reason(self._context, row, problems)
            if row.id in elsewhere:
                reason = f"{row.remote or 'local'}: {reason}{BETWEEN_MEMBERS}{elsewhere[row.id]}"
            known = before.get(row.id)
            if not (known and known[0] is row and known[1].reason == reason):
                held = row._replace(state="held", holder="dependency") if stuck else row
                known = (row, held.with_reason(reason))
            self._shown[row.id], rows[key] = known, known[1]
        return rows

    def _unmet_condition(self, row: Row, name: str) -> str:
        if self._context.store.is_marked(row.batch_id, name):
            return ""
        key = condition_key(row, name)
        if key not in self._condition_texts:
            from jobterm.core.conditions import waiting_for

            try:
                conditions = condition_sets(self._context.store.get(row.id))[name]
                self._condition_texts[key] = waiting_for(conditions, clock.now())
            except (JobtermError, KeyError):
                return "waiting for its wait_for"
        return self._condition_texts[key]


def _on_other_members(order: Order, facts: Facts) -> Mapping[int, str]:
    """Say, for a pool's jobs that wait in a scheduler, why no other member takes them."""
    if not any(alike[0].pool and capabilities(alike[0].site).own_queue for alike in order.alike):
        return {}
    from jobterm.core.policy.pools import plan_moves

    return plan_moves(order, facts).elsewhere


def _plain_reason(context: Context, row: Row, problems: Mapping[Site, str]) -> str:
    if not capabilities(row.site).own_queue:
        return _ABOUT_TO_START
    if row.pool and row.leaving:
        return "being taken back from its scheduler, as another member has room"
    if row.scheduler_id:
        return "waiting in the scheduler's queue"
    if row.is_packed and not (row.submit_attempted or problems.get(row.site)):
        return "waiting for new workers, which are queued once its sweep has none left"
    kept_back = row.max_parallel and not row.submit_attempted
    if kept_back and context.config.leaves_order_to_jobterm(row.site):
        return problems.get(row.site) or at_the_limit(row)
    # With no answer to its submission, it may well be running.
    stage = "its submission is not confirmed yet" if row.submit_attempted else "not submitted yet"
    return f"{stage}: {problems.get(row.site) or 'it is on its way'}"
