"""Asking Optuna for a search's next point, and whether a trial has fallen behind.

Each question builds a study of its own, since the store is the only record of a search.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from jobterm.core.files.sampling import Space, distribution
from jobterm.core.metrics.curve import Curve
from jobterm.core.metrics.goal import Goal

if TYPE_CHECKING:
    from optuna import Study

_RANDOM_TRIALS = 8
# Successive halving: at each share of a whole run, the best third or so go on.
_RUNGS = (1 / 8, 1 / 4, 1 / 2)
_KEPT_PERCENT = 35
_LEAST_PEERS = 3
_NEARLY_DONE = 0.85


class Trial(NamedTuple):
    params: Mapping[str, str]
    value: float | None  # its best; None if it has failed or is still live


def suggested(
    space: Space, trials: Sequence[Trial], goal: Goal, seed: int
) -> dict[str, str] | None:
    """Draw a point by TPE. None while too few trials have a result."""
    values = [each.value for each in trials if each.value is not None]
    if len(values) < _RANDOM_TRIALS:
        return None
    from optuna import distributions as kinds
    from optuna import samplers, trial

    spread = {name: distribution(axis) for name, axis in space.items()}
    wanted: dict[str, Any] = {name: kinds.CategoricalDistribution(space[name]) for name in space}
    for name, each in spread.items():
        if each and each.kind == "int":
            wanted[name] = kinds.IntDistribution(int(each.low), int(each.high))
        elif each:
            wanted[name] = kinds.FloatDistribution(each.low, each.high, each.kind == "loguniform")
    study = _study(goal, sampler=samplers.TPESampler(n_startup_trials=0, seed=seed))
    # Counting a failed or running trial as the worst keeps the next one away from it.
    worst = max(values, key=goal.rank)
    for known in trials:
        with suppress(ValueError, KeyError):  # it is from before an axis was changed
            params = {n: float(known.params[n]) if spread[n] else known.params[n] for n in space}
            value = worst if known.value is None else known.value
            study.add_trial(trial.create_trial(params=params, distributions=wanted, value=value))
    drawn = study.ask(wanted).params
    return {n: each.spelled(drawn[n]) if each else drawn[n] for n, each in spread.items()}


def why_behind(curve: Curve, others: Sequence[Curve], whole: Sequence[Curve], goal: Goal) -> str:
    """Say why a trial is to be pruned, if it is. `whole` are the curves that ran to their end."""
    if not (curve and whole):
        return ""
    length, now = median(each.steps[-1] for each in whole), curve.steps[-1]
    rung = max((share * length for share in _RUNGS if share * length <= now), default=None)
    if rung is None or now > _NEARLY_DONE * length or curve.steps[0] > rung:
        return ""
    reached = (_best_by(each, rung, goal) for each in others if each and each.steps[-1] >= rung)
    peers = list(filter(math.isfinite, reached))
    if len(peers) < _LEAST_PEERS:
        return ""
    from optuna import pruners, trial

    study = _study(goal, pruner=pruners.PercentilePruner(_KEPT_PERCENT, n_startup_trials=0))
    study.add_trials(trial.create_trial(value=v, intermediate_values={0: v}) for v in peers)
    asked, own = study.ask(), _best_by(curve, rung, goal)
    asked.report(own, 0)
    if not asked.should_prune():
        return ""
    ahead = sum(goal.rank(each) < goal.rank(own) for each in peers)
    return f"{goal.name} was {own:.4g} by step {rung:.4g}, behind {ahead} of {len(peers)} others"


def _best_by(curve: Curve, step: float, goal: Goal) -> float:
    return min(curve.values[: bisect_right(curve.steps, step)], key=goal.rank, default=math.nan)


def _study(goal: Goal, **parts: Any) -> "Study":
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(direction="maximize" if goal.maximize else "minimize", **parts)
