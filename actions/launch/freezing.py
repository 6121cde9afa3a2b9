"""The frozen copies of the project that jobs run in."""

import os
from collections.abc import Sequence

from jobterm.actions.clean import ledger
from jobterm.actions.context import Context, Progress
from jobterm.backends.project.freeze import FreezeRequest, fingerprint, freeze
from jobterm.backends.project.provenance import describe_code
from jobterm.backends.transport.files import checked, existing, pack, quote_path
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.ranks import on_rank
from jobterm.core.resolve import filled, is_inside, lasting_path, work_dir


def by_copy(jobs: Sequence[Job]) -> dict[tuple[str, str], list[Job]]:
    """By remote and folder."""
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        if job.place.frozen:
            groups.setdefault((job.remote, job.place.frozen), []).append(job)
    return groups


def freeze_request(context: Context, jobs: Sequence[Job]) -> FreezeRequest:
    """For jobs that share one copy."""
    place = jobs[0].place
    found: dict[str, set[str]] = {
        k: set() for k in ("inputs", "outputs", "output_files", "folders")
    }
    skip = {context.store.home}
    for job in jobs:
        for kind, path in _paths(job):
            found[kind].add(path)
        runs = os.path.dirname(job.run_dir)
        if is_inside(runs, place.source_dir):
            skip.add(os.path.normpath(f"{place.project}/{os.path.relpath(runs, place.source_dir)}"))
    inputs, outputs, files, folders = (tuple(sorted(paths)) for paths in found.values())
    return FreezeRequest(
        place.project,
        place.root,
        os.path.basename(place.frozen),
        inputs=inputs,
        outputs=outputs,
        skip=tuple(sorted(skip - {place.project})),
        output_files=files,
        folders=folders,
    )


def _paths(job: Job) -> list[tuple[str, str]]:
    spec, top, cwd = job.spec, job.place.source_dir, work_dir(job, lasting=True)

    def relative(template: str) -> str:
        path = lasting_path(job, template)
        return path[len(top) :].strip("/") or "." if is_inside(path, top) else template

    found = [("inputs", relative(each)) for each in spec.inputs]
    found += [("outputs", relative(each)) for each in spec.outputs]
    if not is_inside(cwd, top):
        return found
    found.append(("folders", relative(".")))
    for key, template in (("creates", spec.creates), ("log", spec.log)):
        if not template or filled(job, template).startswith(("/", "~")):
            continue
        if not is_inside(lasting_path(job, template), top):
            if key == "log":
                continue
            raise BadInput(
                f"creates: {template} leaves the project {job.place.project}, which is copied "
                "alone: give an absolute path, or one inside it"
            )
        # The folder that every point shares, so that a sweep makes one link and not thousands.
        folder = os.path.dirname(template.partition("{")[0]) or os.path.dirname(template)
        if not is_inside(cwd, lasting_path(job, folder)):
            found.append(("outputs", relative(folder)))
        elif key == "creates":
            found.append(("output_files", relative(template)))
    return found


def make_copies(context: Context, jobs: Sequence[Job], on_progress: Progress | None) -> list[Job]:
    """Freeze each copy that a job which will run needs. The jobs come back with its fingerprint."""
    prints = {}
    for key, sharers in by_copy(jobs).items():
        if any(job.state != "skipped" for job in sharers):
            request = freeze_request(context, sharers)
            ledger.enter(context, [ledger.Spot(*key)])
            prints[key] = freeze(context.transport(key[0]), request, on_progress).fingerprint
            _record_code(context, key[0], request)
            _copy_for_ranks(context, request, sharers, on_progress)
    return [
        job._replace(place=job.place._replace(fingerprint=prints[job.remote, job.place.frozen]))
        if (job.remote, job.place.frozen) in prints
        else job
        for job in jobs
    ]


def _copy_for_ranks(
    context: Context, request: FreezeRequest, sharers: Sequence[Job], on_progress: Progress | None
) -> None:
    """A host that shares its folders with an earlier one has the copy already."""
    ranks = (on_rank(job, rank) for job in sharers for rank in range(1, len(job.spec.hosts)))
    for remote, place in {job.remote: job.place for job in ranks}.items():
        if not existing(context.transport(remote), [place.frozen]):
            there = request._replace(root=place.root)
            ledger.enter(context, [ledger.Spot(remote, place.frozen)])
            freeze(context.transport(remote), there, on_progress)
            _record_code(context, remote, there)


def _record_code(context: Context, remote: str, request: FreezeRequest) -> None:
    """Beside the copy, from where each job's script takes it into its run folder."""
    if code := describe_code(request.project):
        files = {f"{request.token}.commit": f"{code.commit}\n".encode()}
        files[f"{request.token}.diff"] = code.diff
        script = f"cd {quote_path(request.root + '/snapshots')} && tar -xzf -"
        checked(context.transport(remote), script, "record the commit", data=pack(files))


def has_changed(context: Context, sharers: Sequence[Job]) -> bool:
    """Whether the project now differs from the copy that these jobs share."""
    frozen = {job.place.fingerprint for job in sharers}
    return frozen != {fingerprint(freeze_request(context, sharers))}
