"""What the gate is told. It is one small job for each batch, which runs beside the schedd.

DAGMan could keep the same order, but a node that it has not submitted has no id, and cannot be
held, edited or moved. Here every job is in the queue from its launch, and only waits to be opened.
"""

from collections.abc import Iterable, Sequence

from jobterm.backends.condor.layout import GATE, digest, gate_scripts
from jobterm.backends.condor.syntax import label
from jobterm.backends.scheduler import conditions
from jobterm.backends.scheduler.layout import batch_folder, batch_key
from jobterm.backends.scheduler.text import printable
from jobterm.core.job import LIVE, SUCCEEDED, Job

NOT_STARTED = "JOBTERM-NO-GATE"
# A test that is there stays as it is, since the gate of another release may be running it.
_KEEP_TESTS = 'for test in if-*.test; do rm -f "$new/$test"; done'
START = f'{_KEEP_TESTS}; install; section "gate $batch"; start_gate || echo {NOT_STARTED}'


def removal_order(ids: Sequence[str]) -> str:
    """A shell line that has the gate remove these jobs, whenever they appear in the queue."""
    return f"printf '%s\\n' {' '.join(ids)} >>unwanted\n" if ids else ""


def is_gated(job: Job) -> bool:
    order = job.in_sequence or job.stop_on_failure or job.after_steps or job.after_ids
    waits = job.behind_ids or job.batch_wait_for or job.spec.wait_for or job.spec.max_parallel
    return bool(order or waits) or "gated" in job.attempt.handle


def _is_kept_back(job: Job) -> bool:
    """Whether it is still to be handed over, so that HTCondor cannot wait for it."""
    return job.state in LIVE and not job.attempt.submit_attempted and job.holder != "dependency"


def gate_files(folder: str, known: Iterable[Job]) -> dict[str, str]:
    """`known` holds the batch's jobs, and the others that they wait for."""
    jobs = sorted(
        (job for job in known if not _is_kept_back(job)), key=lambda j: (j.queue_order, j.id)
    )
    batch = [job for job in jobs if batch_folder(job) == folder]
    awaited = {each for job in batch for each in (*job.after_ids, *job.behind_ids)}
    outside = [job for job in jobs if job.id in awaited and batch_folder(job) != folder]
    files: dict[str, str] = {}
    rows = [_row(job, files) for job in batch] + [_outside_row(job) for job in outside]
    logs = {"events", *(f"{batch_folder(job)}/events" for job in outside if job.state in LIVE)}
    return files | {
        "plan": "".join("\t".join(row) + "\n" for row in rows),
        "watched": "".join(f"{path}\n" for path in sorted(logs)),
        "gate.sub": _description(batch[0]),
        **gate_scripts().files,
    }


def _row(job: Job, files: dict[str, str]) -> Sequence[str]:
    needs = [*(f"step {step}" for step in job.after_steps), *(f"job {n}" for n in job.after_ids)]
    return (
        *(job.attempt.scheduler_id or "-", str(job.id), str(job.step)),
        "s" * job.in_sequence + "f" * job.stop_on_failure,
        str(job.spec.max_parallel or ""),
        ",".join(needs),
        ",".join(f"job {each}" for each in job.behind_ids),
        ",".join(_conditions(job, files) if job.state in LIVE else ()),
        *(_known_state(job), printable(job.step_name or job.name), "events", _success(job)),
    )


def _outside_row(job: Job) -> Sequence[str]:
    name, log = printable(f"{job.id} {job.name}"), f"{batch_folder(job)}/events"
    key = job.attempt.scheduler_id or "-"
    return key, str(job.id), "-", "", "", "", "", "", _known_state(job), name, log, _success(job)


def _success(job: Job) -> str:
    return job.attempt.handle.get("success", "0")


def _known_state(job: Job) -> str:
    unsent_and_stopped = job.attempt.stop and not job.attempt.scheduler_id
    if job.state == "cancelled" or job.holder == "dependency" or unsent_and_stopped:
        return "gone"
    return "" if job.state in LIVE else "ok" if job.state in SUCCEEDED else "failed"


def _conditions(job: Job, files: dict[str, str]) -> list[str]:
    """Each test is a file, whose first line says what it waits for."""
    names = []
    lists = (job.batch_wait_for, job.spec.wait_for)
    for test, awaited in zip(conditions.tests(job), lists, strict=True):
        if test:
            names.append(f"if-{digest(test)}")
            wording = printable(conditions.describe(job, awaited))
            files[f"{names[-1]}.test"] = f"# {wording}\n{conditions.MATCHES}{test}\n"
    return names


def _description(job: Job) -> str:
    """A gate that is killed starts again."""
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
queue
"""
