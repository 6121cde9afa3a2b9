"""Finding a user's own sbatch script, and what it will queue."""

import os
import re
from collections.abc import Sequence
from shlex import quote

from jobterm.backends.base import ScriptFacts
from jobterm.backends.scheduler.scripts import local_path, remote_path
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import LONGEST_SCRIPT, Directives, read_directives
from jobterm.backends.slurm.options import passed_through
from jobterm.backends.slurm.overrides import script_options
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import filled
from jobterm.core.spans import Span, read_span

_MOST_TASKS = 100_000
_UNTRACKABLE = {
    "clusters": "jobterm follows one cluster for each remote: use that cluster's login node",
    "cluster": "jobterm follows one cluster for each remote: use that cluster's login node",
    "wait": "use `jobterm launch --wait` in its place",
    "test-only": "use `jobterm launch --dry-run` in its place",
}


def local_directives(job: Job, transport: Transport) -> Directives:
    """Read this machine's copy. With `remote_dir`, the only copy may be the cluster's."""
    name = filled(job, job.spec.script)
    chunk = None
    if job.spec.remote_dir:
        there = os.path.join(job.spec.remote_dir, filled(job, job.spec.cwd), name)
        chunk = read_spans(transport, [Span(filled(job, there), 0, LONGEST_SCRIPT)])[0]
    chunk = chunk or read_span(Span(local_path(job), 0, LONGEST_SCRIPT))
    return _directives(chunk.data if chunk else None, name)


def survey(jobs: Sequence[Job]) -> str:
    """Write the shell that prints the scripts which these jobs will submit."""
    paths = {remote_path(job) for job in jobs if job.spec.script}
    return "".join(
        f"if [ -f {quote(path)} ] && [ -r {quote(path)} ]; then\n"
        f"  section {_title(path)}; head -c {LONGEST_SCRIPT} {quote(path)}\nfi\n"
        for path in paths
    )


def surveyed_directives(job: Job, answer: Sections) -> Directives:
    """Read the directives of the copy that will be submitted, and refuse one that is unusable."""
    path = remote_path(job)
    text = answer.get(_title(path))
    directives = _directives(None if text is None else os.fsencode(text), path)
    script_facts(job, directives)
    return directives


def _title(path: str) -> str:
    return f"script {os.fsencode(path).hex()}"


def _directives(data: bytes | None, path: str) -> Directives:
    if data is None:
        raise BadInput(
            f"Cannot read the script {path}: check its name, and that git does not ignore it."
        )
    return read_directives(data, path)


def script_facts(job: Job, directives: Directives) -> ScriptFacts:
    for name, fix in _UNTRACKABLE.items():
        if name in directives:
            raise BadInput(f"{job.spec.script} has `#SBATCH --{name}`: {fix}.")
    script_options(job, directives)  # refuses overrides that its directives rule out
    array = str(passed_through(job).get("array", directives.get("array", "")))
    name = directives.get("job-name", "")
    if not array:
        return ScriptFacts(name)
    spans = fields.ranges(array)
    piece = r"[0-9]+(-[0-9]+(:[0-9]+)?)?"
    if not re.fullmatch(rf"{piece}(,{piece})*(%[0-9]+)?", array) or not all(spans):
        raise BadInput(f"--array={array} is not a list of indices, such as 0-9 or 1,3,5-7%2.")
    if sum(map(len, spans)) > _MOST_TASKS:
        raise BadInput(f"--array={array} has over {_MOST_TASKS:,} tasks: split it.")
    return ScriptFacts(name, [str(index) for index in sorted({i for span in spans for i in span})])
