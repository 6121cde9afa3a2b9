"""Answers kept from one poll to the next, since most of a long queue has not changed."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")


class PollMemo:
    """Remembers the answers of two rounds, so it stays as small as the queue."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[object, Any]] = {}
        self._this: dict[str, tuple[object, Any]] = {}

    def get(self, key: str, work: Callable[[*Arguments], Answer], *args: *Arguments) -> Answer:
        """Call `work(*args)`, unless this round or the last had equal arguments for this key."""
        known = self._this.get(key) or self._last.get(key)
        if known is None or known[0] != args:
            known = (args, work(*args))
        self._this[key] = known
        answer: Answer = known[1]
        return answer

    def begin_round(self) -> None:
        self._last, self._this = self._this, {}
