"""What the gate is told. It is one small job for each batch, which runs beside the schedd.

DAGMan could keep the same order, but a node that it has not submitted has no id, and cannot be
held, edited or moved. Here every job is in the queue from its launch, and only waits to be opened.
"""

from collections.abc import Iterable, Sequence

from jobterm.backends.condor.layout import GATE, digest, gate_scripts, is_spooled
from jobterm.backends.condor.syntax import label
from jobterm.backends.scheduler import conditions
from jobterm.backends.scheduler.layout import batch_folder, batch_key
from jobterm.core.graph import Graph, has_edges, in_queue_order, named, named_ids, with_same_edges
from jobterm.core.job import LIVE, SUCCEEDED, Job
from jobterm.core.text import one_line, spelled_ids

# In the reason for a removal. A pool words its policy's as it likes, but the schedd signs a
# person's. Python and awk read this alike.
BY_A_PERSON = "via condor_rm|[(]by user |DAGManJobId"
NOT_STARTED = "JOBTERM-NO-GATE"
# A test that is there stays as it is, since the gate of another release may be running it.
_KEEP_TESTS = 'for test in if-*.test; do rm -f "$new/$test"; done'
# Polls take a file `plan` as the sign of a gate. Its text is for a gate of the first release.
START = f'{_KEEP_TESTS}; install; : >>plan; section "gate $batch"; start_gate || echo {NOT_STARTED}'


def removal_order(ids: Sequence[str]) -> str:
    """Build a shell line that has the gate remove these jobs, whenever they appear in the queue."""
    return f"printf '%s\\n' {' '.join(ids)} >>unwanted\n" if ids else ""


def is_gated(job: Job) -> bool:
    waits = has_edges(job) or job.batch_wait_for or job.spec.wait_for or job.spec.max_parallel
    return (bool(waits) or "gated" in job.attempt.handle) and not is_spooled(job)


def _is_kept_back(job: Job) -> bool:
    """Tell whether it is still to be handed over, so that HTCondor cannot wait for it."""
    return job.state in LIVE and not job.attempt.submit_attempted and job.holder != "dependency"


def gate_files(folder: str, known: Iterable[Job]) -> dict[str, str]:
    """Build the gate's files. `known` holds the batch's jobs, and others that they wait for."""
    jobs = in_queue_order(job for job in known if not _is_kept_back(job))
    batch = [job for job in jobs if batch_folder(job) == folder]
    awaited = {each for job in batch for each in named_ids(job)}
    outside = [job for job in jobs if job.id in awaited and batch_folder(job) != folder]
    graph = Graph({job.id: job for job in (*batch, *outside)})
    numbers = {job_id: number for number, job_id in enumerate(graph.jobs, 1)}
    files: dict[str, str] = {}
    lines: list[Sequence[str]] = [("person", BY_A_PERSON)]
    for alike in with_same_edges(batch):
        if lead := next((job for job in alike if job.state in LIVE), None):
            edges = (spelled_ids(numbers[each] for each in ids) for ids in graph.edges(lead))
            lines.append(("edges", *edges))
        for job in alike:
            tests = ",".join(_conditions(job, files) if job.state in LIVE else ())
            limit = str(job.step), str(job.spec.max_parallel or "")
            lines.append(("job", *_facts(job, job.step_name or job.name, "events"), *limit, tests))
    lines += [("other", *_facts(j, named(j), f"{batch_folder(j)}/events")) for j in outside]
    logs = {"events", *(f"{batch_folder(job)}/events" for job in outside if job.state in LIVE)}
    return files | {
        "graph": "".join("\t".join(line) + "\n" for line in lines),
        "watched": "".join(f"{path}\n" for path in sorted(logs)),
        "gate.sub": _description(batch),
        **gate_scripts().files,
    }


def _facts(job: Job, name: str, log: str) -> Sequence[str]:
    success = job.attempt.handle.get("success", "0")
    return job.attempt.scheduler_id or "-", _known_state(job), one_line(name), log, success


def _known_state(job: Job) -> str:
    unsent_and_stopped = job.state in LIVE and job.attempt.stop and not job.attempt.scheduler_id
    if job.state == "cancelled" or job.holder == "dependency" or unsent_and_stopped:
        return "gone"
    return "" if job.state in LIVE else "ok" if job.state in SUCCEEDED else "failed"


def _conditions(job: Job, files: dict[str, str]) -> list[str]:
    """Add a file for each test, whose first line says what it waits for, and name them."""
    names = []
    lists = (job.batch_wait_for, job.spec.wait_for)
    for test, awaited in zip(conditions.tests(job), lists, strict=True):
        if test:
            names.append(f"if-{digest(test)}")
            wording = one_line(conditions.describe(job, awaited))
            files[f"{names[-1]}.test"] = f"# {wording}\n{conditions.MATCHES}{test}\n"
    return names


def _description(batch: Sequence[Job]) -> str:
    """Build the gate's submit file. One that is killed starts again."""
    job, charging = batch[0], max(each.attempt.handle.get("charging", "") for each in batch)
    return f"""universe = scheduler
executable = /bin/sh
transfer_executable = false
arguments = {gate_scripts().name("gate.sh")} $(generation) {batch_key(job)}
getenv = CONDOR_CONFIG
error = gate.err
on_exit_remove = ExitBySignal =!= true
My.JobBatchName = {label(job.batch or job.name)}
My.JobDescription = "jobterm: keeps the batch in order"
My.{GATE} = "{batch_key(job)}"
{charging}
queue
"""
