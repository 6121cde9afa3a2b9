"""The frozen copies of the project that jobs run in."""

import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache

from jobterm.backends.project.freeze import FreezeRequest, fingerprint, freeze
from jobterm.backends.project.outputs import (
    fixed_folder,
    glob_pattern,
    in_project,
    kind_of,
    log_pattern,
    matcher,
)
from jobterm.backends.project.provenance import describe_code
from jobterm.backends.project.request import Tell, is_within, lay_out, parents
from jobterm.backends.transport.files import checked, existing, pack, quote_path, read_spans
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import Job, Place
from jobterm.core.resolve import by_copy, filled, is_inside, on_rank, persistent_path, work_dir
from jobterm.core.spans import Span
from jobterm.core.spec import EMPTY
from jobterm.runner import ledger
from jobterm.runner.context import Context, Progress

_SETTINGS = (".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".conf", ".gin", ".txt")
# Results are often JSON or text, so beside a `creates` those are settings only by their name.
_SETTINGS_BESIDE_RESULTS = r"[^/]*(\.(ya?ml|toml|ini|cfg|conf|gin)|(config|settings)[^/]*\.json)"
_Folders = tuple[tuple[str, ...], tuple[str, ...]]  # a place's `frozen_folders` and `mixed_folders`
_MOST_BESIDE_LOGS = 50 << 20  # bytes; more than this is results, which are not to be copied


def freeze_request(context: Context, jobs: Sequence[Job]) -> FreezeRequest:
    """Describe the copy that these jobs share."""
    place = jobs[0].place
    found: defaultdict[str, set[str]] = defaultdict(set)
    skip = {context.store.home}
    for job in _one_for_each_set_of_paths(jobs):
        for kind, path in _paths(job):
            found[kind].add(path)
    for runs in {job.run_dir.rpartition("/")[0] for job in jobs}:
        if is_inside(runs, place.source_dir):
            skip.add(os.path.normpath(f"{place.project}/{os.path.relpath(runs, place.source_dir)}"))

    def of(kind: str) -> tuple[str, ...]:
        return tuple(sorted(found[kind]))

    return FreezeRequest(
        place.project,
        place.root,
        os.path.basename(place.frozen),
        inputs=of("inputs"),
        outputs=of("outputs"),
        skip=tuple(sorted(skip - {place.project})),
        output_files=of("output_files"),
        folders=of("folders"),
        late_outputs=of("late_outputs"),
        result_patterns=of("result_patterns"),
        mixed_folders=of("mixed_folders"),
        state=context.store.home,
    )


def _one_for_each_set_of_paths(jobs: Sequence[Job]) -> list[Job]:
    """Keep one of the jobs that share their keys, unless a placeholder makes their paths differ."""
    kinds: dict[tuple[int, Place], list[Job]] = {}
    for job in jobs:
        kinds.setdefault((id(job.spec), job.place), []).append(job)
    kept = []
    for alike in kinds.values():
        spec = alike[0].spec
        paths = "".join((spec.cwd, spec.creates, spec.log, *spec.inputs, *spec.outputs))
        kept += alike if "{" in paths else alike[:1]
    return kept


def _paths(job: Job) -> list[tuple[str, str]]:
    """List a job's paths, each with the field of `FreezeRequest` that it belongs in."""
    spec, top, cwd = job.spec, job.place.source_dir, work_dir(job, persistent=True)
    # A user's own script does not end in ours, which copies home what no link took there.
    single = "output_files" if spec.script else "late_outputs"

    def relative(template: str) -> str:
        return in_project(job, persistent_path(job, template)) or template

    found = [("inputs", relative(each)) for each in spec.inputs]
    for each in spec.outputs:
        kind = kind_of(job, each)
        if kind == "glob" and in_project(job, persistent_path(job, each)):
            found.append(("result_patterns", glob_pattern(each, job)))
            found.append(("folders", relative(fixed_folder(each))))
        else:
            found.append((single if kind == "file" else "outputs", relative(each)))
    if not is_inside(cwd, top):
        return found
    found.append(("folders", relative(".")))
    if _is_relative(job, spec.creates):
        if not is_inside(persistent_path(job, spec.creates), top):
            raise BadInput(
                f"creates: {spec.creates} leaves the project {job.place.project}, which is copied "
                "alone: give an absolute path, or one inside it"
            )
        folder = _shared_folder(job, spec.creates)
        if folder in job.place.mixed_folders:
            all_else = rf"{re.escape(folder)}/(?!{_SETTINGS_BESIDE_RESULTS}\Z).+"
            found += [("folders", folder), ("mixed_folders", folder), ("result_patterns", all_else)]
            found.append(("result_patterns", glob_pattern(spec.creates, job)))
        else:
            found.append(("outputs", folder) if folder else (single, relative(spec.creates)))
    if (folder := _shared_folder(job, spec.log)) in job.place.frozen_folders:
        found += [("folders", folder), ("result_patterns", log_pattern(job))]
    elif folder and folder not in job.place.mixed_folders:
        found.append(("outputs", folder))
    return found


def _is_relative(job: Job, template: str) -> bool:
    return bool(template) and not filled(job, template).startswith(("/", "~"))


def _shared_folder(job: Job, template: str) -> str:
    """The folder of a `creates` or `log`, from the project's top; empty for the job's own.

    It is the one that every point shares, so that a sweep makes one link and not thousands.
    """
    cwd = work_dir(job, persistent=True)
    if not (_is_relative(job, template) and in_project(job, cwd)):
        return ""
    folder = os.path.dirname(template.partition("{")[0]) or os.path.dirname(template)
    path = persistent_path(job, folder)
    return "" if is_inside(cwd, path) else in_project(job, path)


def _folders_to_freeze(jobs: Sequence[Job]) -> _Folders:
    """Find the folders of `log` and `creates` that hold code or settings too."""
    jobs = _one_for_each_set_of_paths(jobs)
    of_results = {_shared_folder(job, job.spec.creates) for job in jobs}
    folders = ({_shared_folder(job, job.spec.log) for job in jobs} | of_results) - {""}
    project = jobs[0].place.project
    if not (folders := {each for each in folders if os.path.isdir(f"{project}/{each}")}):
        return (), ()
    from jobterm.backends.project.contents import SCRIPTS, tracked_files
    from jobterm.backends.project.ignore import kept_paths

    unlogged = (job._replace(spec=job.spec._replace(log="", creates="")) for job in jobs)
    linked = {path for job in unlogged for kind, path in _paths(job) if kind == "outputs"}
    folders = {each for each in folders if not is_within(each, linked)}
    logs, tracked = matcher(log_pattern(j) for j in jobs if j.spec.log), tracked_files(project)
    created = {in_project(j, persistent_path(j, j.spec.creates)) for j in jobs if j.spec.creates}
    sizes: Counter[str] = Counter()
    with_code = set()
    for path in set(kept_paths(project, ())):
        holders = folders.intersection(parents(path))
        if not holders or logs.match(path) or not os.path.isfile(f"{project}/{path}"):
            continue
        folder, name = os.path.split(path)
        is_code = name.endswith(SCRIPTS) or re.fullmatch(_SETTINGS_BESIDE_RESULTS, name)
        if not (is_code and (path in tracked or folder in holders)) or is_within(path, created):
            holders -= of_results
        sizes.update(dict.fromkeys(holders, os.path.getsize(f"{project}/{path}")))
        if name.endswith(SCRIPTS) or (path in tracked and not name.startswith(".")):
            with_code |= holders
        elif name.endswith(_SETTINGS):  # deeper down, these are what runs record of themselves
            with_code |= holders & {folder}
    found = {each for each in with_code if sizes[each] < _MOST_BESIDE_LOGS}
    return tuple(sorted(found - of_results)), tuple(sorted(found & of_results))


def make_copies(
    context: Context,
    jobs: Sequence[Job],
    on_progress: Progress | None,
    tell: Tell,
    code_of: Mapping[str, Job] = EMPTY,
) -> list[Job]:
    """Freeze each copy that a job which will run needs. The jobs come back with its fingerprint.

    `code_of` has, by ref, a job whose frozen code is to be copied in place of the project's.
    """
    made: dict[tuple[str, str], tuple[str, _Folders, str]] = {}
    for key, sharers in by_copy(jobs).items():
        if all(job.state == "skipped" for job in sharers):
            continue
        old = code_of.get(sharers[0].ref)
        folders = (
            (old.place.frozen_folders, old.place.mixed_folders)
            if old
            else _folders_to_freeze(sharers)
        )
        sharers = [_in_copy(job, job.place.fingerprint, folders, "") for job in sharers]
        request = freeze_request(context, sharers)
        ledger.enter(context, [ledger.Spot(*key)])
        with ExitStack() as stack:
            request = _with_code_of(context, old, request, stack) if old else request
            frozen = freeze(context.transport(key[0]), request, on_progress, tell)
        commit = _record_code(context, key[0], request, old if request.code else None)
        made[key] = frozen.fingerprint, folders, commit
        _copy_for_ranks(context, request, sharers, on_progress, tell)
    copies = (made.get((job.remote, job.place.frozen)) for job in jobs)
    jobs = [_in_copy(job, *copy) if copy else job for job, copy in zip(jobs, copies, strict=True)]
    if not any(job.spec.python_env for job in jobs):
        return jobs
    from jobterm.runner.python_envs import with_python_envs

    return with_python_envs(context, jobs)


def _in_copy(job: Job, code: str, folders: _Folders, commit: str) -> Job:
    place = _place_in_copy(job.place, code, folders, commit)
    return job if place == job.place else job._replace(place=place)


@lru_cache(maxsize=8)  # so that a sweep's jobs go on sharing one
def _place_in_copy(place: Place, code: str, folders: _Folders, commit: str) -> Place:
    place = place._replace(frozen_folders=folders[0], mixed_folders=folders[1])
    return place._replace(fingerprint=code, commit=commit)


def _copy_for_ranks(
    context: Context,
    request: FreezeRequest,
    sharers: Sequence[Job],
    on_progress: Progress | None,
    tell: Tell,
) -> None:
    """Copy the code to the other ranks' hosts, but for those that share their folders."""
    ranks = (on_rank(job, rank) for job in sharers for rank in range(1, len(job.spec.hosts)))
    for remote, place in {job.remote: job.place for job in ranks}.items():
        if not existing(context.transport(remote), [place.frozen]):
            there = request._replace(root=place.root)
            ledger.enter(context, [ledger.Spot(remote, place.frozen)])
            freeze(context.transport(remote), there, on_progress, tell)
            _record_code(context, remote, there)


def _with_code_of(
    context: Context, old: Job, request: FreezeRequest, stack: ExitStack
) -> FreezeRequest:
    """Fetch a job's frozen code into a folder that lasts as long as `stack`."""
    from tempfile import TemporaryDirectory

    from jobterm.backends.project.launch_code import fetch_code

    try:
        fetched = request._replace(code=stack.enter_context(TemporaryDirectory(prefix="jobterm-")))
        fetch_code(context.transport(old.remote), old.place, fetched)
    except (ActionFailed, OSError) as error:
        context.warn(without_its_code(old, error))
        return request
    return fetched


def without_its_code(job: Job, why: object) -> str:
    return (
        f"{job.batch} will run the code in {job.place.project} as it is now, not as launched: {why}"
    )


def _record_code(
    context: Context, remote: str, request: FreezeRequest, old: Job | None = None
) -> str:
    """Put the commit and diff beside the copy, for each job's run folder. Returns the commit."""
    files = {}
    if old:
        spans = [Span(f"{old.place.frozen}.{kind}", 0, 1 << 30) for kind in ("commit", "diff")]
        chunks = zip(
            ("commit", "diff"), read_spans(context.transport(old.remote), spans), strict=True
        )
        files = {f"{request.token}.{kind}": chunk.data for kind, chunk in chunks if chunk}
    elif code := describe_code(request.project):
        files = {f"{request.token}.commit": f"{code.commit}\n".encode()}
        files[f"{request.token}.diff"] = code.diff
    if files:
        script = f"cd {quote_path(request.root + '/snapshots')} && tar -xzf -"
        checked(context.transport(remote), script, "record the commit", data=pack(files))
    return files.get(f"{request.token}.commit", b"").decode(errors="replace").strip()


def has_changed(context: Context, sharers: Sequence[Job]) -> bool:
    """Tell whether the project now differs from the copy that these jobs share, or is not here."""
    if not has_project(sharers[0]):
        return True
    frozen = {job.place.fingerprint for job in sharers}
    return frozen != {fingerprint(freeze_request(context, sharers))}


def has_project(job: Job) -> bool:
    """Tell whether its project is on this machine, which an adopted job's need not be."""
    return os.path.isdir(job.place.project)


def files_to_copy(context: Context, sharers: Sequence[Job]) -> list[str]:
    """What a copy for these jobs would hold now."""
    from jobterm.backends.project.contents import list_contents

    request = freeze_request(context, sharers)
    return [e.path for e in list_contents(request, lay_out(request)) if not stat.S_ISDIR(e.mode)]
