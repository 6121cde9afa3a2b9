"""Why a job that a scheduler has cannot be acted on. Each answer is empty if it can."""

from collections.abc import Collection, Set

from jobterm.core.job import ACTIVE, WAITING, Job, State

# Keys that no scheduler is told of, so an edit of them always works.
KEPT_BY_JOBTERM = frozenset(("watch", "progress", "metrics", "notify"))


def wrong_state(verb: str, state: State) -> str:
    if verb in ("hold", "release", "edit", "reorder") and state not in WAITING:
        return "it has already started"
    if verb in ("signal", "pause", "unpause") and state not in ACTIVE:
        return "it is not running yet"
    return ""


def not_in_queue(job: Job, verb: str, scheduler: str) -> str:
    if not job.id:
        return f"it is not among your live {scheduler} jobs"
    return "" if verb == "cancel" else f"it is not in {scheduler}'s queue"


def cannot_edit(job: Job, changed: Collection[str], fixed: Set[str], scheduler: str) -> str:
    """`fixed` are those of the changed keys that this scheduler cannot take."""
    if "memory" in changed and not job.spec.memory:  # no request stands for the site's default
        fixed = fixed | {"memory"}
    if not fixed:
        return ""
    keys = ", ".join(f"`{key}`" for key in sorted(fixed))
    fix = "cancel it, then resume it with the change" if job.id else "submit it again"
    return f"{scheduler} cannot change {keys} that way once it has the job: {fix}"
