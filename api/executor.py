"""Functions as jobs, behind `concurrent.futures`."""

import concurrent.futures as futures
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from threading import Lock, RLock, Thread
from typing import Any, ParamSpec, TypeVar

from jobterm.actions import control
from jobterm.actions.apply import catch_up_with
from jobterm.actions.calls import outcome
from jobterm.actions.calls.launch import Call, check_keys, request_for
from jobterm.actions.view.job_view import JobView
from jobterm.actions.wait import is_stuck, watch
from jobterm.api.client import Client, usual_client
from jobterm.api.jobs import Job
from jobterm.api.keywords import job_keys
from jobterm.api.session import Session
from jobterm.core import clock
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import ACTIVE, ENDED, SUCCEEDED, WAITING
from jobterm.core.rows import Row

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Future(futures.Future[_T]):
    """A call that runs as `job`. What it returned or raised is unpickled when first asked for."""

    def __init__(self, session: Session, row: Row) -> None:
        super().__init__()
        self.job = Job(session, row)
        self._session, self._row, self._fetched = session, row, b""
        self._changing = RLock()

    def result(self, timeout: float | None = None) -> _T:
        if error := self.exception(timeout):
            raise error
        value: _T = self._outcome[0]
        return value

    def exception(self, timeout: float | None = None) -> BaseException | None:
        error = super().exception(timeout)
        if error and self._row.state == "failed":
            with suppress(ActionFailed):  # its machine is out of reach: the job's reason must do
                return self._outcome[1]
        return error

    @cached_property
    def _outcome(self) -> tuple[Any, Exception | None]:
        return outcome.unpack(self._session.context, self._row, self._fetched)

    def cancel(self) -> bool:
        """Cancel it if it has not started. `job.cancel()` stops it even if it has."""
        _cancel(self._session, [self])
        return self.cancelled()

    def _withdraw(self) -> None:
        with self._changing:
            if not self.done() and super().cancel():
                self.set_running_or_notify_cancel()

    def _start(self) -> None:
        with self._changing:
            if not (self.running() or self.done()):
                self.set_running_or_notify_cancel()

    def _settle(self, row: Row, fetched: bytes = b"", error: Exception | None = None) -> None:
        with self._changing:
            if row.state == "cancelled" and not row.started:
                self._withdraw()
            if self.done():
                return
            self._row, self._fetched = row, fetched
            if row.state in SUCCEEDED:
                self.set_result(None)  # type: ignore[arg-type]
            else:
                self.set_exception(error or outcome.failure(row, row.reason))


def _cancel(session: Session, some: Sequence[Future[Any]]) -> None:
    """Cancel, in one action, the calls that have not started."""
    pending = {each._row.key: each for each in some if not (each.running() or each.done())}
    rows = session.latest([each._row for each in pending.values()]) if pending else []
    if catch_up_with(session.context, rows):  # one may have started since the last poll
        rows = session.latest(rows)
    if waiting := [row for row in rows if row.state in WAITING]:
        for row in control.cancel(session.context, waiting).rows:
            pending[row.key]._withdraw()


class Executor(futures.Executor):
    """Runs each call as a job with these job keys. `python` is the interpreter to use there."""

    def __init__(self, *, client: Client | None = None, python: str = "", **keys: Any) -> None:
        self._session = (client or usual_client())._session
        self._python, self._keys = python, job_keys(keys)
        check_keys(self._keys)
        self._lock = Lock()
        self._unsettled: dict[str, Future[Any]] = {}
        self._follower: Thread | None = None
        self._is_shut = False

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        """Launch one call."""
        return self._launch(fn, [Call(args, kwargs)])[0]

    def submit_all(self, fn: Callable[..., _T], *iterables: Iterable[Any]) -> list[Future[_T]]:
        """Launch the calls that `map` would, as one sweep, and return their futures."""
        return self._launch(fn, [Call(args, {}) for args in zip(*iterables, strict=False)])

    def map(
        self,
        fn: Callable[..., _T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[_T]:
        """Launch one sweep, and yield its results in order. `pack` does the work of `chunksize`."""
        deadline = None if timeout is None else clock.monotonic() + timeout
        return self._results(self.submit_all(fn, *iterables), deadline)

    def _results(self, launched: list[Future[_T]], deadline: float | None) -> Iterator[_T]:
        launched.reverse()
        try:
            while launched:
                yield launched[-1].result(deadline and deadline - clock.monotonic())
                launched.pop()
        except (Exception, GeneratorExit):  # as any executor does; Ctrl-C leaves the jobs alone
            _cancel(self._session, launched)
            raise

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more calls. Jobs that are not waited for go on, even after Python exits."""
        with self._lock:
            self._is_shut, left, follower = True, list(self._unsettled.values()), self._follower
        if cancel_futures:
            _cancel(self._session, left)
        if wait and follower:
            follower.join()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(wait=kind is not KeyboardInterrupt)

    def _launch(self, function: Callable[..., _T], calls: Sequence[Call]) -> list[Future[_T]]:
        if self._is_shut:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if not callable(function):
            raise BadInput(f"a {type(function).__name__} cannot be called: pass the function")
        if not calls:
            return []
        config = self._session.context.config
        request, archive = request_for(function, calls, self._keys, config, self._python)
        try:
            rows = self._session.launch(request)
        except BadInput:
            archive.unlink()
            raise
        launched = [Future[_T](self._session, row) for row in rows]
        with self._lock:
            self._unsettled |= {each._row.key: each for each in launched}
            if self._follower is None:
                self._follower = Thread(target=self._follow, name="jobterm", daemon=True)
                self._follower.start()
        return launched

    def _follow(self) -> None:
        """Settle futures as their jobs end, until none is left."""
        view = JobView(self._session.context)
        while True:
            with self._lock:
                self._unsettled = {k: f for k, f in self._unsettled.items() if not f.done()}
                if not (followed := dict(self._unsettled)):
                    self._follower = None
                    return
            try:
                self._follow_these(view, followed)
            except Exception as error:  # nothing else would ever settle them
                for future in followed.values():
                    future._settle(future._row._replace(state="queued"), error=error)

    def _follow_these(self, view: JobView, followed: dict[str, Future[Any]]) -> None:
        """Follow these futures until they have settled, or more are submitted."""
        rows = view.latest([future._row for future in followed.values()])
        for rows in watch(view, rows):  # noqa: B020 (each is the newer list)
            rows = [row for row in rows if not followed[row.key].done()]
            over = [row for row in rows if row.state in ENDED or is_stuck(row)]
            fetched = {}
            with suppress(ActionFailed):  # each is fetched again when it is asked for
                fetched = outcome.small_outcomes(view.context, over)
            for row in rows:
                if row.state in ACTIVE:
                    followed[row.key]._start()
            for row in over:
                followed[row.key]._settle(row, fetched.get(row.key, b""))
            if len(self._unsettled) > len(followed):
                return
        for row in rows:  # those that are left are behind a job that is stuck
            followed[row.key]._settle(row)
