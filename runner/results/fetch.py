"""Fetching jobs' run folders, results and logs."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from glob import iglob
from typing import NamedTuple

from jobterm.backends.project import pull as transfer
from jobterm.backends.project.outputs import (
    fixed_folder,
    glob_pattern,
    in_project,
    kind_of,
    matcher,
)
from jobterm.backends.project.ownership import (
    Copy,
    Files,
    Uploads,
    is_own_in_run_folder,
    read_copies,
    some_of,
)
from jobterm.backends.project.request import is_within, parents
from jobterm.backends.project.root import current_folder
from jobterm.backends.project.survey import RemoteFile, survey
from jobterm.backends.project.unfinished import mark_unfinished, unfinished_among
from jobterm.backends.script.creates import record_for
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import SUCCEEDED, Job, machine_title
from jobterm.core.resolve import (
    is_inside,
    on_rank,
    persistent_path,
    rank_count,
    rank_logs,
    watched_logs,
)
from jobterm.core.store import disk
from jobterm.core.units import short_bytes
from jobterm.runner.context import Context, Progress
from jobterm.runner.results.record import (
    RUNS,
    History,
    PullRecord,
    file_at,
    is_at,
    landing_names,
    whose,
)

EVERYTHING = ("**",)
_HERE_ALREADY = "jobs of this machine have their files here already; --to copies them"


class Pulled(NamedTuple):
    files: int
    bytes: int
    targets: list[str]
    notes: list[str]
    problems: list[str]
    fetched: list[str]  # local paths
    unfetched: list[tuple[str, int]]  # what else the jobs wrote: path in the project, and size
    failures: dict[str, ActionFailed]  # by remote, what cut its part short; also in `problems`

    def about_the_rest(self) -> str:
        count, size = len(self.unfetched), short_bytes(sum(size for _, size in self.unfetched))
        names = some_of({name for name, _ in self.unfetched})
        return (
            f"{count} more file{'s' * (count != 1)} ({size}) that `outputs` does not name: {names}"
        )


class _Route(NamedTuple):
    source: str
    top: str  # the folder that it must stay in
    name: str  # its path from there
    pattern: str = ""  # for a glob: which paths from `top` it takes

    @property
    def target(self) -> str:
        return os.path.normpath(f"{self.top}/{self.name}")


def fetch(
    context: Context,
    jobs: Sequence[Job],
    to: str = "",
    on_progress: Progress | None = None,
    paths: Sequence[str] = (),
    writing: Sequence[Job] = (),
) -> Pulled:
    """Fetch into `to`, or else each job's project. One machine's failure stops no other's part.

    `paths` are globs, from the project's top, for what the jobs wrote beside their `outputs`.
    `writing` are live jobs that share those folders, whose files may come along half done.
    """
    history, jobs = History(context), [there for job in jobs for there in job.at_each_stay()]
    result, record = Pulled(0, 0, [], [], [], [], [], {}), PullRecord(context)
    result.notes.extend(dict.fromkeys(n for j in jobs if j.remote or to for n in _left_behind(j)))
    by_remote: dict[str, list[Job]] = {}
    for job in jobs:
        for remote in _by_host(job):
            by_remote.setdefault(remote, []).append(job)
    size, tops = 0, {_top(job, to) for job in jobs}
    unmatched = set(paths) - {*EVERYTHING}
    for remote, theirs in by_remote.items():
        try:
            part = _Fetch(context, remote, theirs, to, paths, result, history)
            size += part.run(record, on_progress, writing)
            unmatched = {path for path in unmatched if not part.has_match(path)}
        except ActionFailed as error:
            result.problems.append(str(error))
            result.failures[remote] = error
            unmatched = set()
    result.problems.extend(
        f"--path {path!r} matches nothing that was written; it starts at the project's top"
        for path in sorted(unmatched)
    )
    if not (to or paths or result.unfetched or all(job.remote for job in jobs)):
        result.notes.append(_HERE_ALREADY)
    if result.fetched:
        record.save(tops)
    for top in tops:
        _keep_out_of_copies(f"{top}/{RUNS}")
    targets = _landing_folders(tops, result.fetched)
    return result._replace(files=len(result.fetched), bytes=size, targets=targets)


class _Fetch:
    """The part of a pull that comes from one machine. It adds what it did to `result`."""

    def __init__(
        self,
        context: Context,
        remote: str,
        jobs: list[Job],
        to: str,
        paths: Sequence[str],
        result: Pulled,
        history: History,
    ) -> None:
        self._context, self._history, self._remote = context, history, remote
        self._transport, self._result = context.transport(remote), result
        self._jobs = [_by_host(job)[remote] for job in jobs]
        self._to, self._paths, self._where = to, paths, machine_title(remote)
        self._routed = self._jobs if remote or to else []
        self._logs = {job.ref: _logs(job, remote) for job in jobs}
        self._plan = transfer.Plan(0)
        self._sources: set[str] = set()  # files that a route takes
        self._names: set[str] = set()  # of all that was written, from the project's top
        self._landing: dict[tuple[str, str], RemoteFile] = {}  # by source and target
        self._torn: dict[str, str] = {}  # unfinished `creates`: by path here, whose it is
        self._gone: set[str] = set()
        self._uploads: dict[str, Uploads] = {}

    def run(self, record: PullRecord, on_progress: Progress | None, writing: Sequence[Job]) -> int:
        """Fetch the jobs' results, and count the bytes."""
        self._plan_declared()
        self._plan_the_rest()
        aside = self._set_aside(record, [*self._jobs, *writing])
        torn = self._unfinished()  # before the job can finish what is being fetched
        pulled = self._plan.fetch(self._transport, on_progress)
        record.add(pulled.written, [*self._jobs, *writing])
        self._record_unfinished(torn)
        result = self._result
        result.fetched.extend(item.target for item in pulled.written)
        result.problems.extend(f"{path} is gone from {self._where}" for path in sorted(self._gone))
        result.problems.extend(pulled.left_out)
        result.notes.extend(f"kept {path}, which is newer here" for path in pulled.kept_newer)
        for folder, names in aside.items():
            if moved := [name for name in names if os.path.exists(f"{folder}/{name}")]:
                result.notes.append(f"replaced {some_of(moved)}; what was here is now in {folder}")
        return pulled.bytes

    def has_match(self, path: str) -> bool:
        """Whether a `--path` names some result. A job of this machine writes in its project."""
        tops = () if self._routed else {_top(job, "") for job in self._jobs}
        here = (name for top in tops for name in iglob(path, root_dir=top, recursive=True))
        return any(map(matcher([glob_pattern(path)]).match, self._names)) or any(here)

    def _unfinished(self) -> dict[str, str]:
        """Find the `creates` that no successful job wrote: by path here, whose each is."""
        roots = {job.place.root for job in self._routed if job.id}
        found = (
            p for root in roots for p in unfinished_among(self._transport, root, self._landing)
        )
        makers = {persistent_path(j, j.spec.creates): j for j in self._jobs if j.spec.creates}
        torn = dict(self._torn)
        for source, target in found:
            maker = makers.get(source)
            torn[target] = (
                whose([maker])
                if maker and maker.state not in SUCCEEDED
                else "an unsuccessful job's"
            )
        return torn

    def _record_unfinished(self, torn: dict[str, str]) -> None:
        """Make what has arrived count here as it does there."""
        home = self._context.store.home
        arrived: set[str] = set()  # files and the folders around them
        for (_, target), file in self._landing.items():
            if is_at(target, file):
                arrived.update((target, *parents(target)))
        for job in self._routed:
            name = job.spec.creates and in_project(job, persistent_path(job, job.spec.creates))
            path = f"{_top(job, self._to)}/{name}"
            if name and job.state == "done" and path in arrived and path not in torn:
                disk.discard([f"{home}/{record_for(path)}"])
        paths = sorted(torn.keys() & arrived)
        mark_unfinished(self._context.transport(""), home, paths)
        self._result.notes.extend(
            f"{path} is {torn[path]}, so it does not count as done" for path in paths
        )

    def _plan_declared(self) -> None:
        """Plan the run folders, logs, `outputs` and `creates`."""
        owners = {
            route: job
            for job in self._routed
            for route in _routes(job, self._logs[job.ref], _top(job, self._to))
        }
        routes = [route for route in owners if _stays_inside(route)]
        self._result.problems.extend(
            f"{route.target}: a symlink leads out of {route.top}; choose the folder with --to"
            for route in sorted(owners.keys() - set(routes))
        )
        if not routes:
            return
        sources = list(dict.fromkeys(route.source for route in routes))
        there = survey(self._transport, sources)
        found = dict(zip(sources, there.found, strict=True))
        self._plan = transfer.Plan(there.clock_ahead, there.complaints)
        for route in routes:
            takes = matcher([route.pattern]).match
            for name, file in sorted((found[route.source] or {}).items()):
                path = os.path.normpath(f"{route.name}/{name}")
                if not route.pattern or takes(path):
                    source = f"{route.source}/{name}" if name else route.source
                    self._sources.add(source)
                    self._names.add(path)
                    self._landing[source, f"{route.top}/{path}"] = file
                    outdated = partial(self._is_as_uploaded, owners[route], path, file)
                    self._plan.add(source, route.target, name, file, outdated)
        promised = (path for job in self._routed for path in _promised(job))
        self._gone |= {path for path in promised if path in found and found[path] is None}

    def _is_as_uploaded(self, job: Job, path: str, file: RemoteFile, target: str) -> bool:
        """Whether the file here is the very one that a job replaced, as after a branch switch."""
        if not (job.remote and job.place.frozen):
            return False
        folder = job.place.source_dir
        if folder not in self._uploads:
            self._uploads[folder] = Uploads(self._transport, folder)
        uploads = self._uploads[folder]
        return uploads.owner(path, file) == "job" and uploads.has_content(path, target)

    def _plan_the_rest(self) -> None:
        """Plan what the jobs wrote where they ran: successful work first, then the newest."""
        chosen = matcher(map(glob_pattern, self._paths)).match
        wanted = []
        for top, folder, name, file, declared in self._written():
            source, names = f"{folder}/{name}", landing_names(folder, name)
            self._names.add(name)
            if any(is_at(f"{top}/{each}", file) for each in names):
                continue
            if declared or chosen(name):
                writers = self._history.writers(self._remote, folder, name, file)
                wanted.append((top, folder, name, file, declared, writers))
            elif source not in self._sources:
                self._result.unfetched.append((name, file.size))
        wanted.sort(key=lambda each: (not _succeeded(each[5]), -each[3].modified))
        for each in wanted:
            self._place(*each)

    def _place(
        self, top: str, folder: str, name: str, file: RemoteFile, declared: bool, writers: list[Job]
    ) -> None:
        """Give a file its place in the project, unless a newer or a successful job's has that."""
        source, target = f"{folder}/{name}", f"{top}/{name}"
        rival = self._plan.wanted.get(target)
        held = rival.file if rival else file_at(target)
        if not (held and held.matches(file.size, file.modified)):
            holders = self._history.holders(self._remote, name, held) if held else []
            is_whole = _succeeded(holders) if holders else declared
            yields = bool(held and writers and is_whole and not _succeeded(writers))
            if rival and declared and not yields and rival.file.modified < file.modified:
                del self._plan.wanted[target]
            if yields or not self._plan.is_free_for(top, name, file):
                other = landing_names(folder, name)[1]
                stays = f"is {whose(holders)}" if holders else "has another version"
                self._result.notes.append(f"{name} {stays}, so {whose(writers)} is {other}")
                self._plan.add(source, top, other, file)
                return
            self._plan.add(source, top, name, file)
        self._landing[source, target] = file
        for job in writers:
            made = job.spec.creates and in_project(job, persistent_path(job, job.spec.creates))
            if made and job.state != "done" and is_within(name, [made]):
                self._torn[f"{top}/{made}"] = whose([job])

    def _written(self) -> Iterator[tuple[str, str, str, RemoteFile, bool]]:
        """Yield each file that jobs wrote: its local top, folder, path, facts, and if declared."""
        sharers: dict[str, list[Job]] = {}
        for job in self._jobs:
            if job.place.frozen and job.place.fingerprint:
                sharers.setdefault(job.place.frozen, []).append(job)
        for folder, copy in read_copies(self._transport, list(sharers)).items():
            jobs = sharers[folder]
            if copy.files is None and any(job.attempt.started for job in jobs):
                self._gone.add(folder)
            declared = matcher(pattern for job in jobs for pattern in _declared(job)).match
            for name, file in self._written_in(copy).items():
                yield _top(jobs[0], self._to), folder, name, file, bool(declared(name))
        in_place = [j for j in self._routed if j.spec.remote_dir and j.attempt.started]
        for folder in dict.fromkeys(job.place.source_dir for job in in_place if self._paths):
            jobs = [job for job in in_place if job.place.source_dir == folder]
            there = survey(self._transport, [folder], links=True)
            files = Copy(folder, there.found[0], {}).written()
            for name, file in _written_during(jobs, files).items():
                yield _top(jobs[0], self._to), folder, name, file, False

    def _written_in(self, copy: Copy) -> Files:
        """List what jobs wrote in a copy. With no record, `--path` can name old files too."""
        files = copy.written()
        if named := [glob_pattern(path) for path in self._paths if path not in EVERYTHING]:
            takes = matcher(named).match
            files |= {name: file for name, file in copy.not_placed().items() if takes(name)}
        return {name: file for name, file in files.items() if not file.is_link}

    def _set_aside(self, record: PullRecord, writers: Sequence[Job]) -> dict[str, list[str]]:
        """Give each file that will be replaced a place to go. Returns their names by folder."""
        stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(3).hex()}"
        tops = sorted({_top(job, self._to) for job in self._jobs}, key=len, reverse=True)
        runs = {job.run_dir for job in self._jobs}
        aside: dict[str, list[str]] = {}
        for target, item in self._plan.wanted.items():
            if item.replaces is None or record.is_superseded(item, writers):
                continue
            run = next((each for each in runs if is_inside(item.source, each)), "")
            if run and is_own_in_run_folder(os.path.relpath(item.source, run)):
                continue
            top = next(each for each in tops if is_inside(target, each))
            folder, name = f"{top}/{RUNS}/replaced/{stamp}", os.path.relpath(target, top)
            self._plan.wanted[target] = item._replace(aside=f"{folder}/{name}")
            aside.setdefault(folder, []).append(name)
        return aside


def _succeeded(jobs: Sequence[Job]) -> bool:
    return any(job.state == "done" for job in jobs)


def _written_during(jobs: Sequence[Job], files: Files) -> Files:
    """Keep the files written while the jobs ran: a `remote_dir` is the user's, with no record."""
    spans = {
        (each.started - clock.SLACK, (each.ended or math.inf) + clock.SLACK)
        for job in jobs
        for each in job.attempts
        if each.started
    }
    return {
        name: file
        for name, file in files.items()
        if not (file.is_link or name.startswith(".git/"))
        and any(start <= file.modified <= end for start, end in spans)
    }


def _landing_folders(tops: set[str], fetched: Sequence[str]) -> list[str]:
    """In each project, the deepest folder that holds all that was fetched."""
    folders = {t: {os.path.dirname(path) for path in fetched if is_inside(path, t)} for t in tops}
    return sorted({os.path.commonpath(list(each)) for each in folders.values() if each})


def _by_host(job: Job) -> dict[str, Job]:
    """The job as each of its hosts sees it."""
    return {each.remote: each for each in (on_rank(job, r) for r in range(rank_count(job)))}


def home_folder(job: Job) -> str:
    """Return the folder on this machine that stands for the job's `{source_dir}`."""
    return job.place.base if job.spec.remote_dir else job.place.project


def _top(job: Job, to: str) -> str:
    return os.path.abspath(to or home_folder(job) or current_folder())


def _run_folder_name(job: Job) -> str:
    """Where its run folder lands, from the top of the project."""
    usual = f"{RUNS}/{os.path.basename(job.run_dir) or job.ref.replace(':', '-')}"
    return (job.spec.runs_dir and in_project(job, job.run_dir)) or usual


def _routes(job: Job, logs: Sequence[str], top: str) -> Iterator[_Route]:
    folder = _run_folder_name(job)
    if job.id:  # one launched by other means has only logs
        yield _Route(job.run_dir, top, folder)
        for template in _results(job):
            glob = template in job.spec.outputs and kind_of(job, template) == "glob"
            path = persistent_path(job, fixed_folder(template) if glob else template)
            if name := in_project(job, path):
                yield _Route(path, top, name, glob_pattern(template, job) if glob else "")
        if job.spec.log:
            beside = os.path.dirname(persistent_path(job, job.spec.log))
            if in_project(job, beside) in job.place.frozen_folders:
                yield _Route(beside, top, in_project(job, beside))
    for log in logs:
        if not is_inside(log, job.run_dir):
            yield _Route(log, top, in_project(job, log) or f"{folder}/{os.path.basename(log)}")


def _logs(job: Job, remote: str) -> list[str]:
    """List the logs that the job's attempts have left on one of its machines."""
    attempts = [each for each in job.attempts if each.started] or job.attempts
    ranks = (log for each in attempts for log in rank_logs(job, each.number))
    found = [log.path for log in ranks if log.site.remote == remote]
    if remote == job.remote:
        found += [*(each.stderr for each in attempts), *watched_logs(job)]
    return list(filter(None, found))


def _results(job: Job) -> list[str]:
    named = (each for each in (*job.spec.outputs, job.spec.creates) if each)
    return [each for each in named if not is_inside(persistent_path(job, each), job.run_dir)]


def _declared(job: Job) -> list[str]:
    """Patterns for the results that it names. A `creates` counts once the job has succeeded."""
    named = (each for each in _results(job) if each in job.spec.outputs or job.state == "done")
    return [
        glob_pattern(each, job) for each in named if in_project(job, persistent_path(job, each))
    ]


def _promised(job: Job) -> list[str]:
    """List the paths that must be on the job's machine, unless something has deleted them."""
    if not (job.id and job.attempt.started):
        return []
    spec = job.spec
    paths = [] if spec.discard_under or spec.script else [job.run_dir]
    if job.place.frozen:
        paths += [persistent_path(job, e) for e in spec.outputs if kind_of(job, e) == "folder"]
    if spec.creates and job.state == "done" and not (spec.hosts or spec.discard_under):
        paths.append(persistent_path(job, spec.creates))
    return paths


def _left_behind(job: Job) -> list[str]:
    paths = (persistent_path(job, each) for each in _results(job))
    outside = (path for path in paths if not in_project(job, path))
    return [f"{path} is outside the project, so it is not fetched" for path in outside]


def _stays_inside(route: _Route) -> bool:
    return is_inside(os.path.realpath(route.target), os.path.realpath(route.top))


def _keep_out_of_copies(runs: str) -> None:
    """Have git ignore the run folders, so that they do not count as code at the next launch."""
    with suppress(OSError), open(f"{runs}/.gitignore", "x") as file:
        file.write("*\n")
