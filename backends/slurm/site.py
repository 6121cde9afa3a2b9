"""A site's rules: finding them out, and fitting a request to them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from shlex import quote

from jobterm.backends.base import SiteFact
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import Directives
from jobterm.backends.slurm.options import Options
from jobterm.core.config import SiteSettings
from jobterm.core.text import short_line

_GPU_OPTIONS = ("gres", "gpus-per-node", "gpus")


def for_site(options: Options, directives: Directives, settings: SiteSettings) -> Options:
    """Return the options in the form that the site takes. `directives` are a user's script's."""
    if settings.account and "account" not in directives:
        options = {"account": settings.account} | options
    if settings.gpu_option != "gres" and (gpus := fields.gpus(str(options.get("gres", "")))):
        nodes = fields.whole(str(options.get("nodes", directives.get("nodes", "")))) or 1
        times = nodes if settings.gpu_option == "gpus" else 1
        asked = ",".join(f"{kind}:{count * times}".lstrip(":") for kind, count in gpus.items())
        rest = [each for each in str(options["gres"]).split(",") if each.partition(":")[0] != "gpu"]
        options = options | {"gres": ",".join(rest), settings.gpu_option: asked}
        options = {name: value for name, value in options.items() if value and name != "none"}
    return {name: value for name, value in options.items() if name not in settings.omit}


def obstacles(lines: Sequence[str]) -> dict[str, str]:
    """Say, by array, which limit keeps its jobs from ever starting. See `describe_folder`."""
    rows = [line.split("|") for line in lines]
    limits = {(row[0], row[1]): row[2:] for row in rows if row[0] in ("partition", "QOS")}
    found = {}
    for _, key, partitions, qos, time, nodes in (row for row in rows if row[0] == "job"):
        asked = (fields.duration(time) or 0, fields.whole(nodes))
        places = [_exceeded(limits, "partition", name, *asked) for name in partitions.split(",")]
        if why := (all(places) and places[0]) or _exceeded(limits, "QOS", qos, *asked):
            found[key] = why
    return found


def _exceeded(
    limits: Mapping[tuple[str, str], Sequence[str]], kind: str, name: str, time: float, nodes: int
) -> str:
    longest, size = [*limits.get((kind, name), ()), "", ""][:2]
    if time > (fields.duration(longest) or time):
        return f"the {kind} {name} allows at most {longest}: lower --time"
    if nodes > (fields.whole(size) or nodes):
        return f"the {kind} {name} has only {size} nodes"
    return ""


def choices(session: Session) -> Mapping[str, Sequence[str]]:
    """List the partitions, accounts and QOS that this user can name."""
    answer = session.ask(f"{shell_file('checkup', __file__)}offered", "read Slurm's partitions")
    granted = [line.split("|") for line in answer["associations"].splitlines()]
    return {
        "partition": list(dict.fromkeys(answer["partitions"].split())),
        "account": list(dict.fromkeys(cells[0] for cells in granted)),
        "qos": list(dict.fromkeys(q for cells in granted for q in cells[1].split(",") if q)),
    }


def checkup(session: Session, root: str, *, trial: bool) -> list[SiteFact]:
    """Ask sbatch which requests it would take. `root` is jobterm's folder there."""
    account = quote(session.settings.account)
    script = shell_file("checkup", __file__)
    script += f"offered; try_requests {quote(root)} {account} {'1' * trial}"
    answer = session.ask(script, "try Slurm's rules", timeout=300)
    if "plain" not in answer:
        why = short_line(re.sub(r"sbatch: (error: )?", "", answer["refusal"]))
        fix = "put what it asks for in `slurm`, in the config's defaults"
        return [SiteFact(f"Slurm refuses the plainest job: {why}", fix=fix)]
    facts = [*_needs(answer), *_on_a_node(answer, root), *_refused_options(answer), *_cap(answer)]
    return [*facts, SiteFact(f"Slurm's cluster is {answer['cluster'].strip()}")]


def _needs(answer: Sections) -> Iterator[SiteFact]:
    account, folder, partition = answer["plain"].split("\n")[:3]
    if account:
        yield SiteFact("jobs must name an account", {"account": account})
    if folder:
        yield SiteFact("jobs may not start in jobterm's folder", {"root": f"{folder}/jobterm"})
    if partition:
        fix = f'set `partition = "{partition}"`, or another, in the config\'s defaults'
        yield SiteFact("jobs must name a partition", fix=fix)


def _on_a_node(answer: Sections, root: str) -> Iterator[SiteFact]:
    """Judge what `try_node` printed: a line for `root`, and then the folders that it can write."""
    if "node" not in answer:
        return
    verdict, _, others = answer["node"].partition("\n")
    if verdict == "writable":
        yield SiteFact(f"compute nodes can write {root}")
    elif verdict != "unwritable":
        yield SiteFact(f"no job started in time to try whether compute nodes can write {root}")
    elif folder := others.partition("\n")[0]:
        yield SiteFact(f"compute nodes cannot write {root}", {"root": f"{folder}/jobterm"})
    else:
        fix = "set `root` (on a login node, JOBTERM_HOME) to a shared folder that they can"
        yield SiteFact(f"compute nodes cannot write {root}", fix=fix)


def _refused_options(answer: Sections) -> Iterator[SiteFact]:
    taken = answer["taken"].split()
    if refused := [name for name in ("mem", "export") if name not in taken]:
        yield SiteFact(f"sbatch refuses --{' and --'.join(refused)}", {"omit": refused})
    if "array" not in taken:
        yield SiteFact("sbatch refuses arrays", {"arrays": False})
    if "gpu-partition" in taken and "gres" not in taken:
        option = next((name for name in _GPU_OPTIONS if name in taken), "none")
        yield SiteFact("sbatch refuses --gres", {"gpu_option": option}, needed=option != "none")


def _cap(answer: Sections) -> Iterator[SiteFact]:
    """Find the limit on queued jobs of the account and QOS that jobs get unless they name one."""
    account = answer["plain"].split("\n")[0] or answer["usual"].strip()
    by_qos = dict(line.split("|")[:2] for line in answer["qos"].splitlines())
    granted = (line.split("|") for line in answer["associations"].splitlines())
    limits = (
        by_qos.get(usual or qos) or own for name, qos, usual, own in granted if name == account
    )
    if cap := min((int(each) for each in limits if each.isdecimal()), default=0):
        text = f"at most {cap:,} jobs may be queued at once in {account}"
        yield SiteFact(text, {"max_submitted": cap}, needed=False)
