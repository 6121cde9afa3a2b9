"""Fitting the advice in a failure's reason to the job: a log does not tell what kind it was."""

import re

from jobterm.core.spec import Spec

_MISSING = r"command not found: (\S+)\. Check.*?`setup`"
# These are shell functions, which only an initialised shell has.
_INITIALISERS = {
    "module": "source /etc/profile",
    "conda": "source CONDA_FOLDER/etc/profile.d/conda.sh",
}


def for_script(reason: str) -> str:
    """Reword advice that names keys which a user's own script cannot take."""
    reason = re.sub(r", or set (`checkpoint` and )?`auto_resume`", "", reason)
    return reason.replace("in `setup`", "in the script")


def fitted(reason: str, spec: Spec) -> str:
    missing = re.search(_MISSING, reason)
    if missing and missing[1] in _INITIALISERS:
        first = f"First {_INITIALISERS[missing[1]]}, in `setup`"
        reason = reason.replace(missing[0], f"command not found: {missing[1]}. {first}")
    elif missing and re.search(rf"(?m)(^|[;&|(])\s*{re.escape(missing[1])}(\s|;|$)", spec.setup):
        advice = "Check its spelling, or put it on PATH in an earlier line"
        reason = reason.replace(missing[0], f"`setup` did not find {missing[1]}. {advice}")
    return for_script(reason) if spec.script else reason
