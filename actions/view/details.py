"""Everything about one job, for `show` and the Details tab. Secrets are masked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jobterm.actions.lookup import job_of
from jobterm.actions.view.logs import located, usual_log
from jobterm.core.errors import ActionFailed
from jobterm.core.files.specs import keys_of
from jobterm.core.job import Job
from jobterm.core.logs.summary import TAIL_BYTES
from jobterm.core.logs.traceback import Traceback, last_traceback
from jobterm.core.resolve import shown_command
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_env, masked_hook, masked_text, masked_words
from jobterm.core.spans import Span
from jobterm.runner.context import Context


class Details(NamedTuple):
    job: Job
    facts: Mapping[str, str]  # what its backend adds, such as why it does not start
    traceback: Traceback | None
    problem: str  # why its machine could not be asked


def details(context: Context, row: Row) -> Details:
    """Gather everything about a job. It may ask its scheduler, and read its log over SSH."""
    job = job_of(context, row)
    backend = context.backend(job.site)
    try:
        facts = backend.details(job)
        failed = row.state == "failed"
        path = (job.attempt.stderr or located(context, usual_log(row)).path) if failed else ""
        tail = backend.read_log([Span(path, 0, TAIL_BYTES, tail=True)])[0] if path else None
    except ActionFailed as error:
        return Details(job, {}, None, str(error))
    return Details(job, facts, last_traceback(tail.data) if tail else None, "")


def script_of(context: Context, row: Row) -> str:
    """Return a job's own sbatch script or submit file, or else its `setup` and command."""
    job = job_of(context, row)
    if not job.id:
        return context.queue_backend(job.site).script_of(job)
    if not job.spec.script:
        return masked_text("\n".join(filter(None, (job.spec.setup, shown_command(job)))))
    from jobterm.backends.scheduler.scripts import remote_path
    from jobterm.backends.transport.files import read_spans

    path = remote_path(job)
    if chunk := read_spans(context.transport(job.remote), [Span(path, 0, 1 << 22)])[0]:
        return chunk.data.decode(errors="replace")
    raise ActionFailed(f"its script {path} is gone")


def shown_keys(job: Job) -> dict[str, Any]:
    """The job keys that were set, safe to print."""
    keys = {key: masked_value(value) for key, value in keys_of(job.spec).items()}
    if job.spec.notify:
        keys["notify"] = masked_hook(job.spec.notify)
    return keys


def masked_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        texts = {name: each for name, each in value.items() if isinstance(each, str)}
        return {
            name: masked_value(each) for name, each in (dict(value) | masked_env(texts)).items()
        }
    if isinstance(value, list):
        words = all(isinstance(each, str) for each in value)
        return masked_words(value) if words else list(map(masked_value, value))
    return masked_text(value) if isinstance(value, str) else value
