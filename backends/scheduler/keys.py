"""Which job keys a scheduler takes, and which it can change. What is not listed is refused."""

from collections.abc import Collection, Mapping, Set
from typing import NamedTuple

from jobterm.core.files.keys import JOB_KEYS, keys_with_role
from jobterm.core.job import Job
from jobterm.core.spec import EMPTY

_ADVICE = {"discard_under": "It drops the run folders of direct jobs only: remove it"}
# A scheduler must be told of these. The run script and jobterm see to the others.
_FOR_THE_SCHEDULER = keys_with_role("resource", "backend") | {"hosts", "script"}


class KeySupport(NamedTuple):
    """A dialect's table of job keys."""

    takes: Set[str]  # of the keys that a scheduler must be told of
    updates: Set[str] = frozenset()  # those that it can change in a waiting job
    with_script: Set[str] = frozenset()  # what it does itself for a user's `script`
    advice: Mapping[str, str] = EMPTY  # by key that it does not take: what to do instead
    script_advice: Mapping[str, str] = EMPTY  # likewise, for one that a `script` cannot have


def refused_keys(job: Job, support: KeySupport, title: str) -> dict[str, str]:
    """Say, by key, why the job cannot run on this scheduler."""
    found, advice = {}, _ADVICE | dict(support.advice)
    for key in job.spec.given():
        if key in _FOR_THE_SCHEDULER and key not in support.takes:
            fix = advice.get(key, "It has no such setting: remove it, or choose another --backend")
            found[key] = f"`{key}` does not work on {title}. {fix}."
        elif job.spec.script and _is_lost_on_a_script(key, support):
            fix = support.script_advice.get(key, "run it as a `command`")
            found[key] = f"`{key}` cannot apply, as a `script` is submitted unchanged: {fix}."
    return found


def _is_lost_on_a_script(key: str, support: KeySupport) -> bool:
    run_script_only = JOB_KEYS[key].role == "script" or key == "python_env"
    return (run_script_only and key not in support.with_script) or key in support.script_advice


def editable_keys(job: Job, support: KeySupport) -> set[str]:
    """Return the keys that can be changed once the scheduler has the job."""
    editable = set(support.updates)
    if job.id:
        editable |= keys_with_role("jobterm")
    if job.id and not job.spec.script:  # its run script is replaced
        editable |= keys_with_role("script", "options")
    if not job.spec.memory:  # no request stands for the site's default
        editable.discard("memory")
    return editable


def cannot_edit(job: Job, fixed: Collection[str], title: str) -> str:
    """Word the refusal of a change to these keys, if there are any."""
    keys = ", ".join(f"`{key}`" for key in sorted(fixed))
    fix = "cancel it, then resume it with the change" if job.id else "submit it again"
    return keys and f"{title} cannot change {keys} that way once it has the job: {fix}"
