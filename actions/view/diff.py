"""What differs between two jobs. Secrets are compared, and masked."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from jobterm.actions.lookup import jobs_of
from jobterm.actions.view.curves import judged_by, with_metrics
from jobterm.actions.view.details import shown_keys
from jobterm.backends.project.provenance import LONGEST_DIFF, Provenance, changes_between
from jobterm.core.errors import ActionFailed, JobtermError
from jobterm.core.files.specs import keys_of
from jobterm.core.job import Job
from jobterm.core.metrics.goal import best_of, common_goal, in_shown_order
from jobterm.core.resolve import filled, shown_command, work_dir
from jobterm.core.results import entries_of, shown_value
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_text
from jobterm.core.spans import Span
from jobterm.runner.context import Context

T = TypeVar("T")
Pairs = dict[str, tuple[T | None, T | None]]
_LONGEST_PATCH = 1 << 20
# These differ between any two terminals.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|DISPLAY|WINDOW(ID)?|STY|GPG_TTY|COLORTERM"
    r"|(SSH|TERM|TMUX|XDG_SESSION|DBUS|VSCODE|ITERM|KITTY|GNOME).*"
)


class Diff(NamedTuple):
    rows: tuple[Row, Row]
    params: Pairs[str]  # with the settings in their commands
    command: tuple[str, str] | None
    keys: Pairs[Any]  # job keys, and where each ran
    env: Pairs[str]
    inherited: list[str]  # the launching shells' variables that differ; values are never shown
    commit: tuple[str | None, str | None]
    patch: str  # from the first one's code to the second's, with what was not committed
    code: str  # in a few words, how their code compares
    metrics: Pairs[float]  # all of them, and the goal's best value as `best NAME`

    def sections(self) -> dict[str, Pairs[str]]:
        """Spell the parts that are pairs of values, under their headings."""
        first, second = (each and each[:10] for each in self.commit)
        parts: dict[str, Pairs[Any]] = {
            "parameters": self.params,
            "keys": self.keys,
            "environment": self.env,
            "code": {"commit": (first, second)} if first != second else {},
            "metrics": self.metrics,
        }
        return {
            title: {name: (_spelled(a), _spelled(b)) for name, (a, b) in pairs.items()}
            for title, pairs in parts.items()
            if pairs
        }

    def change_in(self, metric: str) -> str:
        first, second = self.metrics[metric]
        return (
            "" if first is None or second is None or first == second else f"{second - first:+.4g}"
        )


def _spelled(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else value if isinstance(value, str) else json.dumps(value)


def diff(context: Context, first: Row, second: Row) -> Diff:
    """Compare two jobs. It may block, on git or on SSH."""
    rows = with_metrics(context, [first, second], best=True)
    a, b = jobs_of(context, rows)
    # Under one name, words that are not settings are compared too.
    params = (e.params for e in entries_of([row._replace(name="") for row in rows]))
    env = ({name: filled(job, value) for name, value in job.spec.env.items()} for job in (a, b))
    commands = masked_text(shown_command(a)), masked_text(shown_command(b))
    patch, code = _compare_code(context, a, b)
    return Diff(
        rows=(rows[0], rows[1]),
        params=_masked(_differing(*params)),
        command=commands if shown_command(a) != shown_command(b) else None,
        keys=_differing_keys(a, b),
        env=_masked(_differing(*env)),
        inherited=_inherited(context, a, b),
        commit=(a.place.commit or None, b.place.commit or None),
        patch=masked_text(patch[:_LONGEST_PATCH]),
        code=code + (", cut at 1 MB" if len(patch) > _LONGEST_PATCH else ""),
        metrics=_metrics(context, rows),
    )


def _differing(first: Mapping[str, T], second: Mapping[str, T]) -> Pairs[T]:
    pairs = {name: (first.get(name), second.get(name)) for name in {**first, **second}}
    return {name: (a, b) for name, (a, b) in pairs.items() if a != b}


def _masked(pairs: Pairs[str]) -> Pairs[str]:
    return {name: (shown_value(name, a), shown_value(name, b)) for name, (a, b) in pairs.items()}


def _differing_keys(a: Job, b: Job) -> Pairs[Any]:
    def place(job: Job) -> dict[str, str]:
        folder = work_dir(job, persistent=True) if job.id else job.spec.cwd
        return {"remote": job.remote or "local", "backend": job.backend, "cwd": folder}

    names = _differing(keys_of(a.spec) | place(a), keys_of(b.spec) | place(b))
    first, second = shown_keys(a) | place(a), shown_keys(b) | place(b)
    return {n: (first.get(n), second.get(n)) for n in names if n not in ("command", "env")}


def _inherited(context: Context, a: Job, b: Job) -> list[str]:
    if not (a.id and b.id) or a.remote or b.remote:  # a remote gets only `pass_env`
        return []
    try:
        names = _differing(*(context.store.environment(job.batch_id) for job in (a, b)))
    except JobtermError:
        return []
    return sorted(name for name in names if not _OF_THE_SESSION.fullmatch(name))


def _metrics(context: Context, rows: list[Row]) -> Pairs[float]:
    goal, (a, b) = common_goal(rows), (row.metrics for row in rows)
    found: Pairs[float] = {}
    if goal:
        first, second = (
            best.value if best else None for best in map(best_of, judged_by(context, rows, goal))
        )
        found[f"best {goal.name}"] = (first, second)
    return found | {name: (a.get(name), b.get(name)) for name in in_shown_order({**a, **b}, goal)}


def _compare_code(context: Context, a: Job, b: Job) -> tuple[str, str]:
    if a.place.fingerprint and a.place.fingerprint == b.place.fingerprint:
        return "", "the same"
    try:
        old, new = _recorded_code(context, a), _recorded_code(context, b)
    except ActionFailed as error:
        return "", f"cannot be compared now: {error}"
    if not (old and new):
        if a.place.fingerprint and b.place.fingerprint:
            return "", "their frozen copies differ"
        return "", f"cannot be compared: job {(b if old else a).ref} has no record of it from git"
    patch = "" if old == new else changes_between(a.place.project, old, new)
    if patch is None:
        return "", f"differs, but git cannot put both together in {a.place.project}"
    files = len(re.findall("(?m)^diff --git ", patch))
    return patch, f"differs in {files} file{'s' * (files > 1)}" if patch else "the same"


def _recorded_code(context: Context, job: Job) -> Provenance | None:
    """Read what was noted of a job's code: beside its frozen copy, or in its run folder."""
    stems = [job.place.frozen, job.run_dir and f"{job.run_dir}/git"]
    paths = [f"{stem}.{kind}" for stem in stems if stem for kind in ("commit", "diff")]
    spans = [Span(path, 0, 2 * LONGEST_DIFF) for path in paths]
    chunks = context.backend(job.site).read_log(spans) if spans else []
    for commit, changes in zip(chunks[::2], chunks[1::2], strict=True):
        if commit:
            name = commit.data.decode(errors="replace").strip()
            return Provenance(name, changes.data if changes else b"")
    return None
