"""Dividing jobs into parts: what one sbatch call submits."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.scheduler.scripts import remote_path, script_arguments, script_variables
from jobterm.backends.slurm import gate
from jobterm.backends.slurm.directives import Directives
from jobterm.backends.slurm.options import Options, command_options
from jobterm.backends.slurm.overrides import script_options
from jobterm.core.graph import edge_key, named_ids
from jobterm.core.job import Job
from jobterm.core.resolve import filled


class Part(NamedTuple):
    name: str
    jobs: Sequence[Job]
    options: Options
    directives: Directives  # of a user's own script

    @property
    def lead(self) -> Job:
        return self.jobs[0]

    def stated(self, option: str) -> str:
        """What the user gave for an option, in `slurm` or in their script."""
        return str(self.options.get(option, self.directives.get(option, "")))


def new_name() -> str:
    return os.urandom(6).hex()


def divide(jobs: Sequence[Job], scripts: Mapping[str, Directives], array_size: int) -> list[Part]:
    """Jobs that ask for the same and wait for the same become an array."""
    named = [frozenset(ids) for ids in set(map(named_ids, jobs)) if ids]
    groups: dict[Hashable, tuple[list[Job], Options, Directives]] = {}
    for job in jobs:
        directives = scripts[remote_path(job)] if job.spec.script else {}
        options = script_options(job, directives) if job.spec.script else command_options(job)
        key = (_traits(job), tuple(options.items()), tuple(job.id in ids for ids in named))
        groups.setdefault(key, ([], options, directives))[0].append(job)
    parts = []
    for members, options, directives in groups.values():
        size = len(members) if members[0].spec.script else array_size
        for first in range(0, len(members), size):
            parts.append(Part(new_name(), members[first : first + size], options, directives))
    return parts


def _traits(job: Job) -> Hashable:
    spec = job.spec
    return (
        (edge_key(job), job.created, job.place.root, job.state),
        (filled(job, spec.lock), spec.max_parallel, spec.pass_env),
        (gate.begin_time(job), gate.tests(job)),
        _script_traits(job) if spec.script else (),
    )


def _script_traits(job: Job) -> Hashable:
    """Only the tasks of a script's own array go in one call."""
    if not job.task:
        return job.id
    variables = tuple(script_variables(job).items())
    return remote_path(job), variables, tuple(script_arguments(job))
