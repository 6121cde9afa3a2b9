"""Take over the batches that another machine launched on a remote: the named ones, or all live."""

from jobterm.actions.adopt import adopt
from jobterm.cli.call import Call
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import complain, note, say
from jobterm.core.errors import BadInput
from jobterm.core.job import Site, machine_title
from jobterm.core.text import spelled_ids
from jobterm.runner.sites.detect import site_for

USAGE = "jobterm adopt --remote NAME [JOBS] [--dry-run]"
EXAMPLE = """jobterm adopt --remote cluster
jobterm adopt --remote cluster speech"""


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.switch("--dry-run", "list the batches, and take none")


def run(call: Call) -> int:
    args, context = call.args, call.context
    if args.where is not None:
        raise BadInput("adopt takes whole batches: name them, in place of --where")
    remote = context.config.default_remote if call.remote is None else call.remote
    site_for(context, remote, args.backend or "")  # refuses a pool, or a backend that is not there
    done = adopt(context, Site(remote, args.backend or ""), args.jobs, dry_run=args.dry_run)
    for batch in done.batches:
        say(f"{'Would adopt' if args.dry_run else 'Adopted'} {batch.title}")
    if done.ids:
        say(f"Here they are {spelled_ids(done.ids)}.")
    elif not (done.batches or done.refused):
        hint = "" if remote else " --remote NAME looks elsewhere."
        say(f"No other machine has live jobs on {machine_title(remote)}.{hint}")
    note(*done.notes)
    for why in done.refused:
        complain(why)
    if args.json:
        print_jobs(call.rows(done.ids))
    return 1 if done.refused else 0
