"""The open state behind a `Client`, which its jobs and its threads share."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

from jobterm.actions.apply import Done
from jobterm.actions.launch.launch import Request, launch
from jobterm.actions.view.job_view import JobView
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.rows import Row
from jobterm.runner import client as runner
from jobterm.runner.context import Context

log = logging.getLogger("jobterm")


class Session:
    def __init__(self, home: str, config: str) -> None:
        if config and not os.path.isfile(os.path.expanduser(config)):
            raise BadInput(f"there is no config file {config}: mend the path, or leave it out")
        self.context = Context(warn=lambda text: tell([text]), home=home, config_file=config)
        runner.upgrade(self.context)
        self._view, self._lock = JobView(self.context), RLock()

    @contextmanager
    def view(self) -> Iterator[JobView]:
        """Lend the view to one thread, having revived a runner that died."""
        with self._lock:
            runner.revive(self.context)
            runner.let_it_catch_up(self.context)
            yield self._view

    def latest(self, rows: Sequence[Row]) -> list[Row]:
        with self.view() as view:
            return view.latest(rows)

    def follow_config(self) -> None:
        """Read the config again, as a notebook outlives its edits. Raises if it has a mistake."""
        with self._lock:
            if (config := self.context.read_config()) != self.context.config:
                self.context.use_config(config)

    def launch(self, request: Request) -> list[Row]:
        """Launch, and return the batch with the live jobs that were not queued again."""
        self.follow_config()
        runner.make_way_for_own_limits(self.context)
        environment = runner.settings(self.context) | dict(request.environment)
        launched = launch(self.context, request._replace(environment=environment))
        with self.view() as view:
            rows = view.rows_of([*launched.ids, *launched.duplicate_ids])
        tell(launched.notes)
        if launched.refusals and all(row.state == "failed" for row in rows):
            raise ActionFailed("\n".join(launched.refusals))
        tell(launched.refusals)
        return rows


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        log.warning("jobterm: %s", note)


def report(done: Done) -> None:
    """Pass on an action's notes, and raise if some job refused it."""
    tell(done.notes)
    if done.refused:
        raise ActionFailed("\n".join(f"job {ref}: {why}" for ref, why in done.refused.items()))
