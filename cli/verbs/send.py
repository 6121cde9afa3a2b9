"""Queue waiting jobs on another machine instead. They keep their ids, and it says what changes."""

from jobterm.actions.apply import Done
from jobterm.actions.into_pool import destination
from jobterm.actions.send import plan_send, send
from jobterm.backends.registry import site_title
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.progress import CopyProgress
from jobterm.cli.report import named, report
from jobterm.core.errors import BadInput

USAGE = "jobterm send JOBS --remote NAME|--local [--backend BACKEND] [--new-code] [--dry-run]"
EXAMPLE = """jobterm send 42-45 --remote cluster
jobterm send speech --local"""


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.switch("--local", "to this machine")
    parser.switch("--new-code", "frozen jobs run the code as it is now, not as launched")
    parser.switch("--dry-run", "say what would change, and move nothing")


def run(call: Call) -> int:
    args, context = call.args, call.context
    if args.local == (call.remote is not None):
        raise BadInput("say where to, with either --remote NAME or --local")
    rows = call.selected(anywhere=True)
    site = destination(context, call.remote or "", args.backend or "")
    if args.dry_run:
        plan = plan_send(context, rows, site, new_code=args.new_code)
        ids = {job.id for job in plan.jobs}
        done = Done.of(
            [row for row in rows if row.id in ids], plan.refused, plan.warnings + plan.changes
        )
    else:
        with CopyProgress() as on_progress:
            done = send(context, rows, site, on_progress, new_code=args.new_code)
    verb = "Would send" if args.dry_run else "Sent"
    where = site_title(site) if site.backend else site.remote
    return report(call, done, "Sent", f"{verb} {named(done.rows)} to {where}")
