"""What a submission would send, for a dry run."""

import re
from collections.abc import Sequence

from jobterm.backends.base import Submission
from jobterm.backends.slurm.calls import Calls
from jobterm.backends.slurm.jobfiles import job_script
from jobterm.backends.slurm.parts import Part, array_limit, divide
from jobterm.backends.slurm.plan import Call, make_plan
from jobterm.backends.slurm.scripts import local_directives, remote_path
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job
from jobterm.core.secrets import masked_env, masked_text

_USUAL_ARRAY_SIZE = 1001


def preview(transport: Transport, submission: Submission) -> str:
    jobs = [_masked(job) for job in submission.jobs]
    by_path = {remote_path(job): job for job in jobs if job.spec.script}
    scripts = {path: local_directives(job, transport) for path, job in by_path.items()}
    plan = make_plan(divide(jobs, scripts, _USUAL_ARRAY_SIZE), submission.peers)
    labels = {f"$id_{call.part.name}": f"<{_title(call.part)}>" for call in plan.calls}
    sections = [_section(call, labels) for call in plan.calls]
    for reason in dict.fromkeys(seen.reason for seen in plan.kept.values()):
        sections.append(f"# Some jobs would not be submitted now: {reason}\n")
    return masked_text("\n".join(sections))


def _masked(job: Job) -> Job:
    spec = job.spec._replace(
        env=masked_env(job.spec.env), resume_env=masked_env(job.spec.resume_env)
    )
    return job._replace(spec=spec, params=masked_env(job.params))


def _title(part: Part) -> str:
    return re.sub(r"[^\w.-]+", "-", part.lead.step_name or part.lead.name)


def _section(call: Call, labels: dict[str, str]) -> str:
    part, job = call.part, call.part.lead
    calls = Calls("", {})
    calls.add(
        call._replace(part=part._replace(jobs=part.jobs if job.spec.script else part.jobs[:2]))
    )
    count = len(part.jobs)
    lines = [f"# {_title(part)}: {count} job{'s' * (count > 1)}"]
    gates = [
        text
        for path, text in calls.files.items()
        if "/parts/gate-" in path and path.endswith(".sh")
    ]
    if gates:
        lines.append("# First, a one-CPU job that ends when this holds:")
        lines += [
            f"#   {line}"
            for text in gates
            for line in text.splitlines()
            if line.startswith("holds()")
        ]
    limit = array_limit(part)
    array = f"--array=0-{count - 1}{f'%{limit}' if limit else ''} " * (
        count > 1 and not job.spec.script
    )
    lines.append(f"sbatch {array}{_dependency(call, labels, bool(gates))}{calls.last_arguments}")
    if not job.spec.script:
        lines += [f"\n# The run script{' of the first' * (count > 1)}:", job_script(job, part.name)]
    return "\n".join(lines) + "\n"


def _dependency(call: Call, labels: dict[str, str], gated: bool) -> str:
    def named(kind: str, ids: Sequence[str]) -> list[str]:
        return [f"{kind}:{labels.get(each, each)}" for each in ids]

    waits = named("afterok", [*call.afterok, *["<wait_for>"] * gated]) + named(
        "afterany", call.afterany
    )
    waits += filter(
        None, (call.part.stated("dependency"), "singleton" * bool(call.part.lead.spec.lock))
    )
    return f"'--dependency={','.join(waits)}' --kill-on-invalid-dep=yes " if waits else ""
