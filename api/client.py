"""Launching and finding jobs."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from inspect import signature
from types import MethodType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from jobterm.actions.launch.request import Request, from_command, from_file
from jobterm.actions.lookup import select, select_one
from jobterm.api.jobs import Batch, Job
from jobterm.api.keywords import job_keys, plain
from jobterm.api.session import Session
from jobterm.core.config import config_path, state_dir
from jobterm.core.files import values
from jobterm.core.files.steps import Overrides
from jobterm.core.files.sweep import parse_params

__all__ = ["Client", "job", "jobs", "launch", "run", "usual_client"]
Path = str | os.PathLike[str]
_P = ParamSpec("_P")
_R = TypeVar("_R")


class Client:
    """jobterm on a state folder and config of your choice. By default, those of the command."""

    def __init__(self, home: Path | None = None, config: Path | None = None) -> None:
        self._session = Session(os.fspath(home or ""), os.fspath(config or ""))

    def run(
        self,
        /,
        command: str | Sequence[object],
        *,
        params: Mapping[str, object] | None = None,
        hold: bool = False,
        batch: str | None = None,
        **keys: Any,
    ) -> Batch:
        """Queue a command: a list of words, or shell code. Keywords are job keys."""
        words = job_keys({"command": command})["command"]
        queue = from_command(words)._replace(params=parse_params(plain(params or {})))
        return self._launch(Request(queue, Overrides(job_keys(keys)), hold=hold, batch=batch))

    def launch(
        self,
        /,
        file: Path,
        *,
        params: Mapping[str, object] | None = None,
        args: Sequence[object] = (),
        start_from: int | str = "",
        only: int | str | Sequence[int | str] = (),
        skip_wait: bool = False,
        rerun: bool = False,
        allow_duplicate: bool = False,
        hold: bool = False,
        **keys: Any,
    ) -> Batch:
        """Queue a queue file, an sbatch script or a submit file. Keywords are job keys."""
        given = parse_params(plain(params or {}))
        request = Request(
            from_file(os.fspath(file)),
            Overrides(job_keys(keys), given, values.texts(plain(args))),
            start_from=str(start_from),
            only=values.texts(plain(only)),
            skip_wait=skip_wait,
            rerun=rerun,
            allow_duplicate=allow_duplicate,
            hold=hold,
        )
        return self._launch(request)

    def _launch(self, request: Request) -> Batch:
        return Batch(self._session, self._session.launch(request))

    def job(self, ref: int | str, *, remote: str | None = None) -> Job:
        """Find one job by its id, its name, or a scheduler's id such as "slurm:123"."""
        with self._session.view() as view:
            return Job(self._session, select_one(view, str(ref), remote))

    def jobs(self, *refs: int | str, where: str = "", remote: str | None = None) -> Batch:
        """Find the jobs that `refs` name, or all of them, and keep those that fit `where`."""
        with self._session.view() as view:
            if refs or where:
                return Batch(self._session, select(view, [*map(str, refs)], remote, where or None))
            view.load_history()
            return Batch(self._session, view.rows_of(sorted(view.table.rows)))

    def close(self) -> None:
        """Close its connections. Jobs go on."""
        self._session.context.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


_client_for = cache(Client)


def usual_client() -> Client:
    return _client_for(state_dir(), path if os.path.isfile(path := config_path()) else "")


def _on_the_usual_client(method: Callable[Concatenate[Client, _P], _R]) -> Callable[_P, _R]:
    @wraps(method)
    def function(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return method(usual_client(), *args, **kwargs)

    function.__signature__ = signature(MethodType(method, Client))  # type: ignore[attr-defined]
    return function


run = _on_the_usual_client(Client.run)
launch = _on_the_usual_client(Client.launch)
job = _on_the_usual_client(Client.job)
jobs = _on_the_usual_client(Client.jobs)
