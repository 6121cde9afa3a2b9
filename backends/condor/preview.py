"""What a submission would send, for a dry run."""

from collections.abc import Sequence

from jobterm.backends.base import Submission
from jobterm.backends.condor import parts, submitfile
from jobterm.backends.condor.calls import command_call, script_call
from jobterm.backends.condor.gate import is_gated
from jobterm.backends.condor.pool import Pool
from jobterm.backends.scheduler.masking import masked_job
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job
from jobterm.core.secrets import masked_text

_GATE = (
    "# Jobs with JobtermOpen = false wait for the batch's gate: a scheduler-universe job that\n"
    "# opens each one when its order, `after`, `max_parallel` and `wait_for` allow.\n"
)


def preview(transport: Transport, submission: Submission) -> str:
    jobs = [masked_job(job) for job in submission.jobs]
    sections = [_section(transport, group, jobs) for group in parts.divide(jobs)]
    return masked_text("\n".join([_GATE, *sections] if any(map(is_gated, jobs)) else sections))


def _section(transport: Transport, jobs: Sequence[Job], batch: Sequence[Job]) -> str:
    lead = jobs[0]
    if lead.spec.script:
        facts, text = submitfile.inspect(transport, lead)
        call = script_call(jobs, text, len(facts.tasks), {}, Pool())
    else:
        call = command_call(jobs[:3], batch, {}, Pool())
    shown = ", of which 3 are shown" if len(jobs) > 3 and not lead.spec.script else ""
    count = f"{len(jobs)} {'job' if len(jobs) == 1 else 'jobs'}"
    return f"# {lead.step_name or lead.name}: {count}{shown}\n{call.shown}"
