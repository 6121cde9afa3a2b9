"""The schedulers that jobterm knows of: the built-in ones, then those that packages add."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from jobterm.core.job import DIRECT
from jobterm.core.spec import Patterns

ENTRY_POINTS = "jobterm.schedulers"
RUNS_ONCE = "once"  # in a job's handle: its scheduler will not run it again after a failure


class Scheduler(NamedTuple):
    """What is known of a scheduler without importing its dialect. An entry point names one."""

    title: str
    command: str  # a machine has the scheduler if this is on its PATH
    dialect: str  # "module:Class", a `backends.scheduler.dialect.Dialect`
    example_ids: tuple[str, ...] = ("123",)
    script: str = ""  # what it calls a user's own job file, and how one is known
    script_pattern: str = ""  # finds that in such a file's text
    job_variable: str = ""  # set to the job's id, inside one of its jobs
    # Whether its dialect makes jobs wait for one another, keeps `max_parallel`, and requeues. If
    # not, jobterm hands over each job and each retry in its turn, so this machine must be on.
    keeps_order: bool = True
    keeps_no_order_with: str = ""  # a site setting that has the same effect
    script_suffixes: tuple[str, ...] = ()  # of job files that are known by their name
    failure_reader: str = ""  # "module:function", which explains its own programs' last lines
    log_suffixes: tuple[str, ...] = ()  # of those programs' logs, whose numbers are no metrics


# In order of preference.
BUILT_IN: Mapping[str, Scheduler] = {
    "slurm": Scheduler(
        title="Slurm",
        command="sbatch",
        dialect="jobterm.backends.slurm.dialect:Slurm",
        example_ids=("123", "123_4"),
        script="an sbatch script (#! first)",
        script_pattern=r"(?m)^#SBATCH\b|\A#!(?!.*\bcondor_submit\b)",
        job_variable="SLURM_JOB_ID",
    ),
    "condor": Scheduler(
        title="HTCondor",
        command="condor_submit",
        dialect="jobterm.backends.condor.dialect:Condor",
        example_ids=("12.0",),
        script="an HTCondor submit file (with `queue`)",
        script_pattern=r"(?im)^[ \t]*queue\b(?![ \t]*=)",
        script_suffixes=(".dag",),
        keeps_no_order_with="spool",
        failure_reader="jobterm.backends.condor.dagman:dag_failure",
        log_suffixes=(".dagman.out",),
    ),
}


@cache
def _added() -> Mapping[str, Scheduler]:
    """Load the schedulers of installed packages. It is slow, so built-in names never come here."""
    from importlib.metadata import entry_points

    found = {}
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found[entry.name] = Scheduler(*entry.load())
        except Exception as error:  # one broken package must not stop the other queues
            from logging import getLogger

            what = f"the scheduler '{entry.name}' ({entry.value}) cannot be loaded: {error}"
            getLogger(__name__).warning("jobterm: %s. Upgrade or remove its package.", what)
    return {name: found[name] for name in sorted(found.keys() - {DIRECT, *BUILT_IN})}


def all_schedulers() -> Mapping[str, Scheduler]:
    """Return every scheduler by name, in order of preference."""
    return {**BUILT_IN, **_added()}


def find_scheduler(name: str) -> Scheduler | None:
    return None if name == DIRECT else BUILT_IN.get(name) or _added().get(name)


def leaves_order_to_jobterm(name: str) -> bool:
    """Tell whether a scheduler gets each job in its turn. That is safe for an unknown one too."""
    scheduler = find_scheduler(name)
    return name != DIRECT and not (scheduler and scheduler.keeps_order)


def patterns_for(patterns: Patterns, backend: str, log: str) -> Patterns:
    """Return the patterns to read a log with, which may be one that the scheduler writes."""
    scheduler = find_scheduler(backend)
    is_its_own = scheduler and log.endswith(scheduler.log_suffixes)
    return patterns.without_guesses() if is_its_own else patterns


def scheduler_of_script(text: str, path: str = "") -> str:
    """Name the scheduler that a job file is written for, or nothing if it is for none."""
    # Slurm takes any script that begins with #!, so the others' marks are looked for first.
    for name, scheduler in {**_added(), **BUILT_IN}.items():
        if path.lower().endswith(scheduler.script_suffixes):
            return name
        if scheduler.script_pattern and re.search(scheduler.script_pattern, text):
            return name
    return ""


def array_of(scheduler_id: str) -> str:
    """Return the id of the array or cluster that a job is part of, or else the id itself."""
    return re.split("[_.+]", scheduler_id)[0]


class _BackendNames:
    """What `backend` may be. Packages are searched only for a name that is not built in."""

    def __contains__(self, name: object) -> bool:
        return name == DIRECT or (isinstance(name, str) and find_scheduler(name) is not None)

    def __iter__(self) -> Iterator[str]:
        return iter((DIRECT, *all_schedulers()))

    def __len__(self) -> int:
        return 1 + len(all_schedulers())


BACKENDS = _BackendNames()
