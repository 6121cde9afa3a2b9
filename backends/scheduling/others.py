"""Jobs that were submitted without jobterm."""

from jobterm.core.job import ENDED, Attempt
from jobterm.core.observation import Observation


def attempt_of(seen: Observation, number: int, key: str, logs: tuple[str, str]) -> Attempt:
    """`logs` are its output and its errors."""
    over = seen.state in ENDED
    return Attempt(
        number=number,
        offered=True,
        scheduler_id=key,
        host=seen.host,
        started=seen.started,
        ended=seen.ended,
        outcome=seen.state if over else None,
        cause=seen.cause,
        reason=seen.reason if over else "",
        exit_code=seen.exit_code,
        log=logs[0],
        stderr=logs[1],
        usage=seen.usage,
    )
