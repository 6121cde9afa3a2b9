"""What each action of the action table does."""

from collections.abc import Callable
from importlib import import_module
from typing import cast

from jobterm.tui.action_table import Action
from jobterm.tui.app import Console


def handler_for(action: Action) -> Callable[[Console], object]:
    """Find the action's function. Its module loads now, so the first frame waits for none."""
    module = import_module(f"{__name__}.{action.module}")
    return cast(Callable[[Console], object], getattr(module, action.name))
