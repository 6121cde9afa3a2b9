"""Delete old jobs with their run folders, copies of the code that no job uses, and leftovers.

It lists them first and asks. It spares live jobs, what they need, your folders and the tag `keep`.
Results that exist nowhere else are listed and kept, with their jobs, unless you add --force.
"""

from jobterm.actions.clean.clean import Plan, clean, plan_cleaning
from jobterm.actions.clean.folders import kind_of
from jobterm.cli.call import Call, duration_of
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import complain, note, print_lines, say
from jobterm.core.errors import BadInput
from jobterm.core.text import aligned, one_line, spelled_ids
from jobterm.core.units import short_bytes

EXAMPLE = """jobterm clean --older-than 7d
jobterm clean 40-45 --yes
jobterm clean --remote cluster"""
_SHOWN = 10


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.add_argument(
        "--older-than", metavar="TIME", help="ended this long ago; default: 30d, or any for JOBS"
    )
    parser.switch("--yes -y", "do not ask")
    parser.switch("--force", "also delete results that exist nowhere else")
    parser.switch("--dry-run", "only list them")


def run(call: Call) -> int:
    args = call.args
    plan = _plan(call)
    rows = call.rows(plan.ids) if args.json else []
    (say if args.json else _print)(*_listing(plan))
    note(*plan.notes)
    problems: list[str] = []
    if not (plan.ids or plan.sizes):
        usual = (
            ""
            if call.names_jobs or args.older_than or plan.results
            else " Jobs stay for 30 days: see --older-than."
        )
        say(f"Nothing to delete.{usual}")
    elif args.dry_run:
        say(f"dry run, nothing deleted. It would free {short_bytes(sum(plan.sizes.values()))}.")
    elif args.yes or _is_confirmed(call, plan):
        ids, freed, problems = clean(call.context, plan)
        rows = [row for row in rows if row.id in ids]
        say(f"Removed {len(ids)} job{'s' * (len(ids) != 1)} and freed {short_bytes(freed)}.")
    else:
        say("Nothing was deleted.")
        return 1
    for problem in problems:
        complain(problem)
    if args.json:
        print_jobs(rows)
    return 1 if problems else 0


def _plan(call: Call) -> Plan:
    args = call.args
    if args.backend:
        raise BadInput("clean goes by machine: drop --backend, or name the JOBS")
    age = None if args.older_than is None else duration_of("--older-than", args.older_than)
    rows = call.selected(allow_none=True) if call.names_jobs else []
    if foreign := next((row for row in rows if not row.id), None):
        raise BadInput(f"jobterm did not launch {foreign.ref}, so it has nothing of it to delete")
    ids = [row.id for row in rows] if call.names_jobs else None
    return plan_cleaning(call.context, ids, call.remote or "", age, force=args.force)


def _print(*lines: str) -> None:
    print_lines(lines)
    print(end="", flush=True)


def _listing(plan: Plan) -> list[str]:
    lines = [
        (short_bytes(size), kind_of(path), one_line(f"{remote}:{path}" if remote else path))
        for (remote, path), size in plan.sizes.items()
    ]
    lines += [("", "history", f"jobs {spelled_ids(plan.ids)}")] if plan.ids else []
    listing = aligned([("SIZE", "WHAT", "WHICH"), *lines]) if lines else []
    if plan.results:
        fate = "to be deleted" if plan.force else "kept"
        listing += [f"Results that exist nowhere else, {fate}:", *aligned(_results(plan))]
    return listing


def _results(plan: Plan) -> list[tuple[str, str]]:
    """List the largest results of each folder."""
    lines = []
    for (remote, folder), sizes in plan.results.items():
        where = one_line(f"{remote}:{folder}" if remote else folder)
        names = sorted(sizes, key=lambda name: (-sizes[name], name))
        lines += [(short_bytes(sizes[n]), f"{where}/{one_line(n)}") for n in names[:_SHOWN]]
        if rest := names[_SHOWN:]:
            size = short_bytes(sum(sizes[name] for name in rest))
            lines.append((size, f"and {len(rest)} more in {where}"))
    return lines


def _is_confirmed(call: Call, plan: Plan) -> bool:
    if call.context.prompter is None:
        raise BadInput("nothing was deleted: off a terminal, add --yes")
    total = short_bytes(sum(plan.sizes.values()))
    lost = ", results included" if plan.force and plan.results else ""
    return call.context.prompter.confirm(f"Delete these for good ({total}{lost})?")
