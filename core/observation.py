"""What a backend saw of a job."""

from collections.abc import Mapping
from typing import NamedTuple

from jobterm.core.job import Cause, Holder, State
from jobterm.core.spec import EMPTY

EXPECTED_START = "; expected to start "  # in a waiting job's reason, before the time


class Observation(NamedTuple):
    """One job as it was seen. Empty fields change nothing, and an unseen job gets none."""

    state: State
    reason: str = ""  # for `failed`, leave it empty to have the log explain it
    attempt: int = 0  # its number, when a scheduler has started later ones by itself
    exit_code: int | None = None
    cause: Cause = ""
    holder: Holder = ""
    started: float | None = None
    ended: float | None = None
    host: str = ""
    gpu_ids: tuple[int, ...] = ()
    scheduler_id: str = ""
    handle: Mapping[str, str] = EMPTY  # merged into the attempt's
    log: str = ""
    stderr: str = ""
    container: str = ""
    usage: Mapping[str, str] = EMPTY
    earlier: tuple["Observation", ...] = ()  # how earlier attempts ended, each with its number
