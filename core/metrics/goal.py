"""The metric that a job is judged by, and its best value."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.rows import Row

_LOWER = (
    r"loss|perplexity|(?<![a-z])(?:ppl|err|error|wer|cer|mse|rmse|mae|fid|nll|bp[bcd]|ce)(?![a-z])"
)
_HIGHER = (
    r"accuracy|reward|(?<![a-z])(?:acc|f1|auc|auroc|bleu|rougel?|m?iou|m?ap|psnr|ssim|dice"
    r"|precision|recall|score|return|top_?1)(?![a-z])"
)
# Choosing by the test set would spoil it, so it counts only where there is no validation.
_SPLITS = (r"(?<![a-z])(?:val|valid|validation|eval|dev)(?![a-z])", r"(?<![a-z])test(?![a-z])")
_NO_GOAL = r"(?<![a-z])(?:best|scale|weight|coef|time|vs|std)(?![a-z])"


class Goal(NamedTuple):
    name: str
    maximize: bool

    def __str__(self) -> str:
        return f"{'max' if self.maximize else 'min'} {self.name}"

    def rank(self, value: float | None) -> float:
        """Return a key that sorts the best value first, and a missing or diverged one last."""
        if value is None or not math.isfinite(value):
            return math.inf
        return -value if self.maximize else value


class Best(NamedTuple):
    goal: Goal
    guessed: bool
    value: float
    step: float | None  # None where only the job's last values are known
    metrics: Mapping[str, float]  # every metric as it was at that step


@lru_cache(256)
def parse_goal(text: str) -> Goal:
    """Read `min val_loss` or `max acc`. A familiar name will do alone."""
    first, _, rest = " ".join(text.split()).partition(" ")
    if rest and re.fullmatch(r"(?:min|max)(?:imi[sz]e|imum)?", first.lower()):
        return Goal(rest, first.lower().startswith("max"))
    name = f"{first} {rest}".strip()
    if not rest and (maximize := is_maximized(name)) is not None:
        return Goal(name, maximize)
    raise BadInput(f"expected min or max and then a metric, such as \"min val_loss\", not '{text}'")


@lru_cache(1024)
def plain_name(name: str) -> str:
    """Spell a metric so that `eval/loss`, `eval_loss` and `Eval loss` are the same."""
    return re.sub(r"[\s/.-]+", "_", name.lower())


@lru_cache(1024)
def quantity(name: str) -> str:
    """Name what a metric measures, so that a file's `train/epoch_loss` is a log's `loss`."""
    bare = re.sub(r"^(?:train(?:ing)?_)+|(?<![a-z])epoch_", "", plain_name(name))
    return re.sub(r"^(?:validation|valid|eval)_", "val_", bare)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """Find the metric that a user means: the one so named, or else one that is spelled alike."""
    names = list(names)
    if wanted in names:
        return wanted
    alike = (n for spell in (plain_name, quantity) for n in names if spell(n) == spell(wanted))
    return next(alike, None)


@lru_cache(256)
def guess_goal(names: tuple[str, ...]) -> Goal | None:
    """Choose a goal: validation before test before training, and a loss before a score."""

    def preference(name: str) -> tuple[int, bool, int]:
        plain = plain_name(name)
        split = next((at for at, words in enumerate(_SPLITS) if re.search(words, plain)), 2)
        return split, "loss" not in plain, plain.count("_") - ("epoch" in plain)

    known = [
        name
        for name in names
        if is_maximized(name) is not None and not re.search(_NO_GOAL, plain_name(name))
    ]
    name = min(known, key=preference, default=None)
    return Goal(name, bool(is_maximized(name))) if name else None


@lru_cache(1024)
def is_maximized(name: str) -> bool | None:
    """Tell whether more of a metric is better. None if its name does not say."""
    plain = plain_name(name)
    return False if re.search(_LOWER, plain) else True if re.search(_HIGHER, plain) else None


def goal_of(row: Row) -> Goal | None:
    """Return the job's `goal`, or a guess from its metrics if `row.goal` is empty."""
    if written := row.best_goal or row.goal:
        return parse_goal(written)
    return guess_goal(tuple(row.metrics)) if row.metrics else None


def common_goal(rows: Sequence[Row]) -> Goal | None:
    """Choose one goal for several jobs: the first that was set, or else the best guess of all."""
    if given := next((row for row in rows if row.goal), None):
        return goal_of(given)
    guesses = {goal.name: None for row in rows if (goal := goal_of(row))}
    return guess_goal(tuple(guesses))


def best_of(row: Row) -> Best | None:
    """Return the job's best so far, from its row alone. With no history, that is its last value."""
    goal, metrics = goal_of(row), row.best_metrics or row.metrics
    value = metrics.get(goal.name) if goal else None
    if goal is None or value is None or not math.isfinite(value):
        return None
    return Best(goal, not row.goal, value, row.best_step, metrics)


def ranked(rows: Sequence[Row]) -> list[Row]:
    """Sort jobs by their common goal, the best first."""
    goal = common_goal(rows)
    if goal is None:
        return list(rows)

    def rank(row: Row) -> float:
        metrics = row.best_metrics if row.best_goal == str(goal) else row.metrics
        return goal.rank(metrics.get(goal.name))

    return sorted(rows, key=rank)


def leading_metrics(row: Row) -> list[tuple[str, float]]:
    """List what a job's row shows: its goal, the best of that if it was better, and the rest."""
    goal, best = goal_of(row), best_of(row)
    shown = [(name, row.metrics[name]) for name in in_shown_order(row.metrics, goal)]
    # A running job's last value can be newer, and better, than its best.
    if best and best.goal.rank(best.value) < best.goal.rank(row.metrics.get(best.goal.name)):
        shown.insert(0 if row.ended else 1, (f"best {best.goal.name}", best.value))
    return shown


def in_shown_order(names: Iterable[str], goal: Goal | None) -> list[str]:
    """Order metrics: the goal, other scores, the rest. Of those spelled alike, one is kept."""
    return list(_shown_order(tuple(names), goal))


@lru_cache(256)
def _shown_order(names: tuple[str, ...], goal: Goal | None) -> tuple[str, ...]:
    lead = goal and find_name(goal.name, names)
    names = tuple(sorted(names, key=lambda name: is_maximized(name) is None))
    once: dict[str, str] = {}
    for name in (lead, *names) if lead else names:
        once.setdefault(plain_name(name), name)
    return tuple(once.values())
