"""Asking several hosts at once, so that one that has gone silent holds up none of the others."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import Thread
from typing import NamedTuple

from jobterm.backends.hosts.calls import Report, parse_reports
from jobterm.backends.transport.base import Transport, Unreachable
from jobterm.backends.transport.files import checked
from jobterm.core import clock
from jobterm.core.errors import ActionFailed, JobtermError

_LEAST_PATIENCE = 3.0
_TIMEOUT = 60.0


class Answers(NamedTuple):
    text: dict[str, str]  # by host, of those that answered
    errors: dict[str, JobtermError]
    reports: dict[str, Report]  # by token


class Links:
    """Calls to hosts. The backend's own is waited for; those that only run ranks are not."""

    def __init__(self, own: Transport, reach: Callable[[str], Transport] | None) -> None:
        self._own, self._reach = own, reach
        self._unanswered: dict[str, Future[tuple[str, float]]] = {}  # by silent host
        self._patience: dict[str, float] = {}

    def ask(
        self, scripts: Mapping[str, str], data: Mapping[str, bytes] = {}, *, patient: bool = False
    ) -> Answers:
        answers, began = Answers({}, {}, {}), clock.now()
        pending = {
            host: self._begin(host, script, data.get(host, b""))
            for host, script in scripts.items()
            if patient or self._is_back(host)
        }
        for host in scripts:
            try:
                if host not in pending:
                    raise Unreachable(f"{host} does not answer")
                text, received = self._finish(host, pending[host], None if patient else began)
            except JobtermError as error:
                answers.errors[host] = error
            else:
                answers.text[host] = text
                answers.reports.update(parse_reports(text, received))
        return answers

    def raise_own(self, answers: Answers) -> None:
        if error := answers.errors.get(self._own.remote):
            raise error

    def _finish(
        self, host: str, future: Future[tuple[str, float]], began: float | None
    ) -> tuple[str, float]:
        if began is None or host == self._own.remote:
            return future.result()
        try:
            patience = self._patience.get(host, _LEAST_PATIENCE)
            return future.result(max(0.0, began + patience - clock.now()))
        except (TimeoutError, Unreachable):
            self._unanswered[host] = future
            raise Unreachable(f"{host} does not answer") from None

    def _is_back(self, host: str) -> bool:
        """Tell whether a host may be asked. A silent one has one call open until it answers."""
        last = self._unanswered.get(host)
        if last and last.done() and last.exception():
            self._unanswered[host] = self._begin(host, ":", b"")
        elif last is None or last.done():
            self._unanswered.pop(host, None)
            return True
        return False

    def _begin(self, host: str, script: str, data: bytes) -> Future[tuple[str, float]]:
        future: Future[tuple[str, float]] = Future()

        def run() -> None:
            began = clock.now()
            try:
                out = checked(
                    self._transport(host), script, "run jobs", data=data, timeout=_TIMEOUT
                )
            except BaseException as error:
                future.set_exception(error)
                return
            self._patience[host] = min(20.0, max(_LEAST_PATIENCE, 2 * (clock.now() - began)))
            future.set_result((out.decode(errors="replace"), clock.now()))

        Thread(target=run, daemon=True).start()
        return future

    def _transport(self, host: str) -> Transport:
        if host == self._own.remote:
            return self._own
        if self._reach is None:
            raise ActionFailed(f"There is no way to reach {host} from here.")
        return self._reach(host)
