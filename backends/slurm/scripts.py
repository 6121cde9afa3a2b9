"""Finding a user's own sbatch script, and what it will queue."""

import os
import re
from collections.abc import Sequence

from jobterm.backends.base import ScriptFacts
from jobterm.backends.scheduler.fates import SubmitResults
from jobterm.backends.scheduler.scripts import local_path, remote_path
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import LONGEST_SCRIPT, Directives, read_directives
from jobterm.backends.slurm.options import passed_through
from jobterm.backends.slurm.overrides import script_options
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import filled
from jobterm.core.spans import Chunk, Span, read_span

_MOST_TASKS = 100_000
_UNTRACKABLE = {
    "clusters": "jobterm follows one cluster for each remote: use that cluster's login node",
    "cluster": "jobterm follows one cluster for each remote: use that cluster's login node",
    "wait": "use `jobterm launch --wait` in its place",
    "test-only": "use `jobterm launch --dry-run` in its place",
}


def local_directives(job: Job, transport: Transport) -> Directives:
    """From this machine's copy; with `remote_dir`, the only copy may be the cluster's."""
    name = filled(job, job.spec.script)
    chunk = None
    if job.spec.remote_dir:
        there = os.path.join(job.spec.remote_dir, filled(job, job.spec.cwd), name)
        chunk = read_spans(transport, [Span(filled(job, there), 0, LONGEST_SCRIPT)])[0]
    return _directives(chunk or read_span(Span(local_path(job), 0, LONGEST_SCRIPT)), name)


def remote_directives(
    jobs: Sequence[Job], transport: Transport
) -> tuple[dict[str, Directives], SubmitResults]:
    """Of the copies that will be submitted, by path; and failures for the unusable ones."""
    steps: dict[tuple[str, int, int], list[Job]] = {}
    for job in jobs:
        if job.spec.script:
            steps.setdefault((remote_path(job), job.batch_id, job.step), []).append(job)
    paths = list(dict.fromkeys(path for path, _, _ in steps))
    spans = [Span(path, 0, LONGEST_SCRIPT) for path in paths]
    chunks = dict(zip(paths, read_spans(transport, spans), strict=True))
    found: dict[str, Directives] = {}
    failed: SubmitResults = {}
    for (path, _, _), members in steps.items():
        try:
            found[path] = _directives(chunks[path], path)
            script_facts(members[0], found[path])
        except BadInput as problem:
            failed |= {job.id: Observation("failed", str(problem)) for job in members}
    return found, failed


def _directives(chunk: Chunk | None, path: str) -> Directives:
    if chunk is None:
        raise BadInput(
            f"Cannot read the script {path}: check its name, and that git does not ignore it."
        )
    return read_directives(chunk.data, path)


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
