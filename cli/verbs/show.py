"""Print everything about one job, with its attempts."""

from collections.abc import Iterator, Mapping

from jobterm.actions.view.details import Details, details, script_of, shown_keys
from jobterm.backends.registry import site_title
from jobterm.cli.call import Call
from jobterm.cli.job_json import attempt_object, job_object
from jobterm.cli.job_table import metrics_of
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import note, print_json, print_lines
from jobterm.core.job import Job
from jobterm.core.pools import refusals
from jobterm.core.resolve import log_path, shown_command, work_dir
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_env, masked_text
from jobterm.core.text import aligned, one_line, plain
from jobterm.core.units import iso_moment, short_duration
from jobterm.core.usage import against_request, next_request

EXAMPLE = "jobterm show 41"


def configure(parser: Parser) -> None:
    parser.takes_one_job()
    parser.switch("--script", "print only the script that it runs")


def run(call: Call) -> None:
    call.view.look_if_needed()
    if call.args.script:
        rows = call.selected()
        is_shared = len({row.group for row in rows}) == 1  # as by an array's tasks
        script = script_of(call.context, rows[0] if is_shared else call.selected_one())
        print_lines(plain(script).splitlines())
        return
    row = call.selected_one()
    found = details(call.context, row)
    job = found.job
    if call.args.json:
        more = {
            "command": masked_text(shown_command(job)) or None,
            "cwd": _folder(job) or None,
            "file": job.file or None,
            "container": job.attempt.container or None,
            "keys": shown_keys(job),
            "details": found.facts,
            "attempts": [attempt_object(job, attempt) for attempt in job.attempts],
        }
        print_json(job_object(row) | more)
    else:
        print_lines(_lines(row, found))
        call.tell_ages([row])
    if found.problem:
        note(found.problem)


def _folder(job: Job) -> str:
    return work_dir(job) if job.id else job.spec.cwd


def _lines(row: Row, found: Details) -> Iterator[str]:
    job = found.job
    yield one_line(f"{row.ref} {row.label}")
    facts = [
        (name, _spelled(value)) for name, value in _facts(row, found) if value not in (None, "")
    ]
    yield from (f"  {line}" for line in aligned([("", ""), *facts])[1:])
    yield ""
    yield from aligned([_ATTEMPT_HEADINGS, *_attempts(job, row)])
    if found.traceback:
        yield ""
        yield found.traceback.own


def _facts(row: Row, found: Details) -> Iterator[tuple[str, object]]:
    job = found.job
    yield "state", f"{row.state}: {row.reason}" if row.reason else row.state
    yield from (("warning", each) for each in row.warnings)
    yield "command", masked_text(shown_command(job))
    joined = job.batch if job.joins_batch else ""
    yield "batch", f"{job.batch}, step {job.step}" if job.file else joined
    yield "note", job.note
    yield "file", job.file
    yield "commit", row.commit
    yield "where", site_title(job.site) if job.site.scheduled or job.remote else job.machine_name
    yield "pool", row.pool
    yield from (("passed over", f"{name}: {why}") for name, why in refusals(job.pool).items())
    yield "scheduler id", row.scheduler_id
    yield "folder", _folder(job)
    yield "run folder", job.run_dir
    yield "log", row.log
    yield "launched", iso_moment(job.created) if job.created else ""
    if row.progress is not None:
        left = "" if row.remaining is None else f", {short_duration(row.remaining)} left"
        yield "progress", f"{row.progress:.0%} {row.position}".strip() + left
    yield "metrics", metrics_of(row, len(row.metrics))
    yield "params", masked_env(job.params) or ""
    yield "after", [*map(str, job.after_ids), *(f"step {step}" for step in job.after_steps)] or ""
    yield "container used", job.attempt.container
    told = ("command", "cwd") if job.spec.cwd == _folder(job) else ("command",)
    yield from ((key, value) for key, value in shown_keys(job).items() if key not in told)
    yield "used" if row.ended else "uses", against_request(row)
    yield "next time", next_request(row)
    used = {} if row.usage else job.attempt.usage
    yield from (
        (f"{n} used", value) for n, value in used.items() if f"{n} so far" not in found.facts
    )
    yield from found.facts.items()


def _spelled(value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{name}={_spelled(each)}" for name, each in value.items())
    if isinstance(value, list):
        has_tables = any(isinstance(each, Mapping) for each in value)
        return ("; " if has_tables else ", ").join(map(_spelled, value))
    return str(value).lower() if isinstance(value, bool) else one_line(str(value))


_ATTEMPT_HEADINGS = ("ATTEMPT", "STATE", "EXIT", "STARTED", "TIME", "HOST", "GPU", "LOG")


def _attempts(job: Job, row: Row) -> Iterator[tuple[str, ...]]:
    for each in job.attempts:
        yield (
            str(each.number),
            each.outcome or row.state,
            "" if each.exit_code is None else str(each.exit_code),
            iso_moment(each.started)[:19].replace("T", " ") if each.started else "",
            short_duration(each.ended - each.started) if each.started and each.ended else "",
            one_line(each.host),
            ",".join(map(str, each.gpu_ids)),
            one_line(log_path(job.at_attempt(each.number), each.number)) if each.started else "",
        )
