"""A change to jobs, on its way from a key to the lane that carries it out."""

from collections.abc import Callable
from typing import NamedTuple


class Outcome(NamedTuple):
    text: str
    role: str = "good"
    undo: "Change | None" = None
    go_to: str = ""
    """The key of a job to put the cursor on."""


class Change(NamedTuple):
    doing: str
    """Shown while it runs, such as "Cancelling 3 jobs"."""
    machine: str
    """Changes on one machine run in order, and a slow machine holds up no other."""
    work: Callable[[], Outcome]
    failed: Callable[[Exception], object] | None = None
    """Called in place of showing the error."""
    shown_ahead: bool = False
    """The lists show it already, and stand still until the store agrees."""
