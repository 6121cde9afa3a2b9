"""Jobs as Python objects. Each attribute is read when it is asked for, so it is current."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, Self, TypeVar, overload

from jobterm.actions import control
from jobterm.actions.lookup import job_of
from jobterm.actions.resume import Resumption, resume
from jobterm.actions.view import logs
from jobterm.actions.view.job_view import JobView
from jobterm.actions.wait import TimedOut, watch
from jobterm.api import notebook
from jobterm.api.keywords import job_keys, plain
from jobterm.api.session import Session, report, tell
from jobterm.core.errors import ActionFailed
from jobterm.core.files.sweep import parse_params
from jobterm.core.files.values import signal_name
from jobterm.core.job import LIVE, SUCCEEDED, State
from jobterm.core.rows import Row

_T = TypeVar("_T")


class _Jobs:
    """What can be done alike to one job and to several."""

    def __init__(self, session: Session, rows: Sequence[Row]) -> None:
        self._session, self._rows = session, list(rows)

    def _latest(self) -> list[Row]:
        self._rows = self._session.latest(self._rows)
        return self._rows

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until none can go further, and tell whether all succeeded. Raises TimeoutError."""
        view, rows = JobView(self._session.context), self._latest()
        view.load(row.id for row in rows if row.id)
        show = notebook.progress_bar()
        try:
            for rows in watch(view, rows, timeout):  # noqa: B020 (each is the newer list)
                show(rows)
        except TimedOut:
            live = sum(row.state in LIVE for row in rows)
            raise TimeoutError(f"{live} of {len(rows)} still live after {timeout:g} s") from None
        return all(row.state in SUCCEEDED for row in rows)

    def cancel(self, signal: str = "TERM") -> None:
        """Stop what is live, with every process that it started. `wait` sees it to its end."""
        if live := [row for row in self._latest() if row.state in LIVE]:
            report(control.cancel(self._session.context, live, signal_name(signal)))

    def release(self) -> None:
        """Let what is held start."""
        report(control.release(self._session.context, self._latest()))

    def resume(
        self,
        *,
        fresh: bool = False,
        rerun: bool = False,
        code: Literal["", "new", "same"] = "",
        params: Mapping[str, object] | None = None,
        **keys: Any,
    ) -> Self:
        """Run again what failed, was cancelled or was lost. Keywords are job keys to change."""
        self._session.follow_config()
        given = parse_params(plain(params or {}))
        how = Resumption(fresh=fresh, code=code, flags=job_keys(keys), rerun=rerun, params=given)
        report(resume(self._session.context, self._latest(), how))
        return self

    def pull(self, to: str = "", *, paths: Sequence[str] = ()) -> None:
        """Fetch run folders and outputs, and what else the globs in `paths` match."""
        from jobterm.actions.pull import pull

        pulled = pull(self._session.context, self._latest(), str(to), paths=paths)
        tell(pulled.notes)
        if pulled.problems:
            raise ActionFailed("\n".join(pulled.problems))

    def _repr_html_(self) -> str:
        return notebook.table(self._latest())


class _Field(Generic[_T]):
    """An attribute of a job that is the field of that name in its current row."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, job: "Job", owner: type) -> _T:
        if job is None:
            return self
        value: _T = getattr(job._latest()[0], self._name)
        return value


class Job(_Jobs):
    """One job."""

    name = _Field[str]()
    state = _Field[State]()
    reason = _Field[str]()
    exit_code = _Field[int | None]()
    attempt = _Field[int]()
    remote = _Field[str]()
    run_dir = _Field[str]()
    progress = _Field[float | None]()

    def __init__(self, session: Session, row: Row) -> None:
        super().__init__(session, [row])

    @property
    def id(self) -> int | None:
        """Its number, or None if it was submitted without jobterm."""
        return self._rows[0].id or None

    @property
    def ref(self) -> str:
        """What names it in a command."""
        return self._rows[0].ref

    @property
    def params(self) -> dict[str, str]:
        return dict(self._latest()[0].params)

    @property
    def metrics(self) -> dict[str, float]:
        """The latest value of each."""
        from jobterm.actions.view.curves import with_metrics

        return dict(with_metrics(self._session.context, self._latest())[0].metrics)

    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """Read each metric's whole history, as pairs of step and value."""
        from jobterm.actions.view.curves import curves

        [found] = curves(self._session.context, self._latest()).values()
        return found.series

    def log(self, lines: int | None = None, *, attempt: int = 0, rank: int = 0) -> str:
        """Read its log, or that many lines from the end."""
        context = self._session.context
        log = logs.chosen_log(job_of(context, self._latest()[0]), attempt, rank)
        data = b"".join(chunk.data for chunk in logs.chunks_of(context, log, lines))
        return data.decode(errors="replace")

    def result(self, timeout: float | None = None) -> Any:
        """Wait for a function's job. Return its value, or raise its exception or JobFailed."""
        from jobterm.actions.calls.outcome import unpack

        self.wait(timeout)
        value, error = unpack(self._session.context, self._latest()[0])
        if error:
            raise error
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[str, str]:
        return self._session.context.store.home, self._rows[0].key

    def __repr__(self) -> str:
        [row] = self._latest()
        return f"<Job {row.ref} {row.label}: {row.state}>"


class Batch(_Jobs, Sequence[Job]):
    """A sequence of jobs: a launch, or what `jobs` found."""

    @overload
    def __getitem__(self, index: int) -> Job: ...
    @overload
    def __getitem__(self, index: slice) -> "Batch": ...
    def __getitem__(self, index: int | slice) -> "Job | Batch":
        if isinstance(index, slice):
            return Batch(self._session, self._rows[index])
        return Job(self._session, self._rows[index])

    def __len__(self) -> int:
        return len(self._rows)

    def results(self, best: bool | str = False, *, mean: bool = False) -> list[dict[str, Any]]:
        """Give a dict of parameters and metrics for each job, or with `mean` for each set of seeds.

        With `best`, metrics are taken where the goal, or the one given, was best. Best comes first.
        """
        from jobterm.actions.view.comparison import Query, results
        from jobterm.actions.view.curves import with_earlier_runs

        with self._session.view() as view:
            rows = with_earlier_runs(view, view.latest(self._rows))
        return results(self._session.context, rows, Query(best, mean=mean)).records()

    def __repr__(self) -> str:
        return f"<Batch of {len(self)}: {notebook.counted(self._latest())}>"
