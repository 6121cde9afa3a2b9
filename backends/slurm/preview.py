"""What a submission would send, for a dry run."""

import re
from collections.abc import Mapping
from shlex import join

from jobterm.backends.base import Submission
from jobterm.backends.scheduler.masking import masked_job
from jobterm.backends.scheduler.scripts import remote_path
from jobterm.backends.scheduler.text import one_line
from jobterm.backends.slurm import gate
from jobterm.backends.slurm.arguments import own_dependencies, sbatch_arguments, throttle
from jobterm.backends.slurm.jobfiles import job_script
from jobterm.backends.slurm.parts import Part, divide
from jobterm.backends.slurm.plan import Call, make_plan
from jobterm.backends.slurm.scripts import local_directives
from jobterm.backends.transport.base import Transport
from jobterm.core.secrets import masked_text

_USUAL_ARRAY_SIZE = 1001


def preview(transport: Transport, submission: Submission) -> str:
    jobs = [masked_job(job) for job in submission.jobs]
    by_path = {remote_path(job): job for job in jobs if job.spec.script}
    scripts = {path: local_directives(job, transport) for path, job in by_path.items()}
    plan = make_plan(divide(jobs, scripts, _USUAL_ARRAY_SIZE), submission.peers)
    labels = {f"$id_{call.part.name}": f"<{_title(call.part)}>" for call in plan.calls}
    sections = [_section(call, labels) for call in plan.calls]
    for reason in dict.fromkeys(seen.reason for seen in plan.kept.values()):
        sections.append(f"# Some jobs would not be submitted now: {reason}\n")
    return masked_text("\n".join(sections))


def _title(part: Part) -> str:
    return re.sub(r"[^\w.-]+", "-", part.lead.step_name or part.lead.name)


def _section(call: Call, labels: Mapping[str, str]) -> str:
    part, job, count = call.part, call.part.lead, len(call.part.jobs)
    lines = [f"# {_title(part)}: {count} {'job' if count == 1 else 'jobs'}"]
    tests = list(filter(None, gate.tests(job)))
    lines += [f"# First, a one-CPU job that ends when this holds: {one_line(t)}" for t in tests]
    array = [f"--array=0-{count - 1}{throttle(part)}"] if count > 1 and not job.spec.script else []
    waits = [f"afterok:{labels.get(each, each)}" for each in call.afterok]
    waits += ["afterok:<wait_for>" for _ in tests]
    waits += [f"afterany:{labels.get(each, each)}" for each in call.afterany]
    waits += own_dependencies(part)
    after = [f"--dependency={','.join(waits)}", "--kill-on-invalid-dep=yes"] if waits else []
    lines.append(join(["sbatch", *array, *after, *sbatch_arguments(part)]))
    if not job.spec.script:
        heading = "The run script" if count == 1 else "The run script of the first"
        lines += [f"\n# {heading}:", job_script(job, part.name)]
    return "\n".join(lines) + "\n"
