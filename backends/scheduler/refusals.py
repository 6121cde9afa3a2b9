"""Refusing the job keys that a scheduler cannot honour."""

from collections.abc import Mapping

from jobterm.core.spec import Spec

_DIRECT_ONLY = {"discard_under": "It drops the run folders of direct jobs only: remove it"}


def refused_keys(
    spec: Spec, scheduler: str, always: Mapping[str, str], with_script: Mapping[str, str]
) -> dict[str, str]:
    """Both tables give what to do instead, by key."""
    found = {
        key: f"`{key}` does not work on {scheduler}. {fix}."
        for key, fix in {**always, **_DIRECT_ONLY}.items()
        if getattr(spec, key)
    }
    if spec.script:
        found |= {
            key: f"`{key}` cannot apply, as a `script` is submitted unchanged: {fix}."
            for key, fix in with_script.items()
            if getattr(spec, key)
        }
    return found
