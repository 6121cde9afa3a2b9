"""Giving jobs their site, their folders and their ids."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from jobterm.backends.direct.host import host_name
from jobterm.backends.project.root import find_project, head_commit
from jobterm.core.job import DIRECT, Attempt, Job, Place, Site
from jobterm.core.placeholders import fill
from jobterm.core.resolve import expand_home, run_dir_of
from jobterm.core.transitions import FOLDER_VERSION, new_token
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import configured_backend, folders_of, known_survey, site_for


class Placer:
    """Gives jobs their site and folders. With `offline`, it asks no remote anything."""

    def __init__(self, context: Context, token: str, *, offline: bool = False) -> None:
        self._context, self._token, self._offline = context, token, offline
        self._site = cache(self._find_site)
        self._place = cache(self._find_place)
        self._copies: dict[tuple[str, str], str] = {}
        self._own_projects: dict[tuple[int, Place, str], str] = {}

    def placed(self, job: Job) -> Job:
        """Give a job its site and folders. An empty `backend` means the machine's default."""
        spec = job.spec
        remote = spec.hosts[0] if spec.hosts else job.remote
        site = self._site(remote, job.backend or (DIRECT if spec.hosts else ""))
        frozen = (spec.snapshot or bool(remote)) and not spec.remote_dir
        cwd, remote_dir = fill(spec.cwd, job.params), fill(spec.remote_dir, job.params)
        place = self._place(remote, job.place.base, cwd, remote_dir, frozen)
        if frozen and (folder := self._own_project(job._replace(place=place))):
            place = self._place(remote, job.place.base, cwd, remote_dir, frozen, folder)
        if len(spec.hosts) > 1:
            folders = [
                folders_of(self._context, each, offline=self._offline) for each in spec.hosts
            ]
            homes, roots = zip(*folders, strict=True)
            place = place._replace(homes=homes, roots=roots)
        return job._replace(remote=site.remote, backend=site.backend, place=place)

    def _find_site(self, remote: str, backend: str) -> Site:
        if not (self._offline and remote):
            return site_for(self._context, remote, backend)
        known = known_survey(self._context, remote)
        usual = configured_backend(self._context, remote)
        return Site(
            remote, backend or usual or next(iter(known.schedulers if known else ()), DIRECT)
        )

    def _own_project(self, job: Job) -> str:
        """The job's folder, if it must be copied alone as the project around it ignores it."""
        key = (id(job.spec), job.place, fill(job.spec.cwd, job.params))
        if key not in self._own_projects:
            from jobterm.actions.launch.freeze_checks import own_project

            self._own_projects[key] = own_project(job)
        return self._own_projects[key]

    def _find_place(
        self, remote: str, base: str, cwd: str, remote_dir: str, frozen: bool, project: str = ""
    ) -> Place:
        home, root = folders_of(self._context, remote, offline=self._offline)
        folder = os.path.normpath(os.path.join(base, expand_home(cwd, home)))
        inside = folder if os.path.isdir(folder) and not remote_dir else base
        project = project or find_project(inside)
        place = Place(base=base, project=project, source_dir=project, root=root, home=home)
        if remote_dir:
            there = os.path.normpath(os.path.join(home, expand_home(remote_dir, home)))
            return place._replace(source_dir=there)
        if not frozen:
            return place._replace(commit=head_commit(project))
        from jobterm.backends.project.request import FreezeRequest, locate

        token = self._copies.setdefault((remote, project), f"{self._token}-{len(self._copies)}")
        copy = locate(FreezeRequest(project, root, token), remote)
        return place._replace(frozen=copy.folder, source_dir=copy.source_dir)


def copy_token() -> str:
    return f"{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(3).hex()}"


def with_tasks(context: Context, jobs: Iterable[Job]) -> list[Job]:
    """Expand each job of a user's own script into one for each task that it queues."""
    found = []
    for job in jobs:
        if not job.spec.script:
            found.append(job)
            continue
        from jobterm.core.files.drafts import default_name

        facts = context.backend(job.site).inspect_script(job)
        if facts.name and job.name == default_name(job.spec):
            job = job._replace(name=facts.name)
        found += [job._replace(task=task) for task in facts.tasks]
    return found


def numbered(context: Context, jobs: Sequence[Job], first: int, now: float) -> list[Job]:
    machine, name, stem = context.machine_id, host_name(), new_token()[:11]
    found = []
    for offset, draft in enumerate(jobs):
        job = draft._replace(
            id=first + offset,
            queue_order=float(first + offset),
            batch_id=first,
            created=now,
            machine=machine,
            machine_name=name,
            attempts=(Attempt(token=f"{stem}{offset:05x}", folder_version=FOLDER_VERSION),),
        )
        found.append(job._replace(run_dir=run_dir_of(job)))
    return found


def visible_gpus(context: Context, environment: Mapping[str, str]) -> tuple[int, ...] | None:
    """The GPUs that the launching shell was limited to, if it was."""
    if "CUDA_VISIBLE_DEVICES" not in environment:
        return None
    from jobterm.runner.gpus import this_machine

    found = []
    for word in filter(None, map(str.strip, environment["CUDA_VISIBLE_DEVICES"].split(","))):
        if word.isdecimal():
            found.append(int(word))
        elif word.startswith(("GPU-", "MIG-")):
            gpus = this_machine(context, 60).gpus
            found += [gpu.number for gpu in gpus if gpu.uuid.startswith(word)]
        else:
            break  # CUDA reads no further than an entry that it does not know
    return tuple(found)
