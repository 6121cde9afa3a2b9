"""A remote: the login, jobterm's folder there, its clock, and each of its schedulers."""

import os
from collections.abc import Iterator
from shlex import quote

from jobterm.actions.doctor.finding import (
    Finding,
    little_room,
    ok,
    open_to_others,
    problem,
    warning,
)
from jobterm.actions.doctor.machine import held_by_little, logout_finding
from jobterm.actions.doctor.site_rules import check_rules
from jobterm.backends.registry import backend_title
from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.core import clock
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import Site
from jobterm.core.machine import Machine
from jobterm.core.units import short_duration
from jobterm.runner import gpus
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import folders_of, sites_of, survey

_CLOCK_SLACK = 60
_QUESTIONS = """echo "now=$(date +%s)"
for tool in tar gzip; do command -v $tool >/dev/null || echo "missing=$tool"; done
[ ! -d "$root" ] || echo "mode=$(ls -ldL "$root")"
while [ ! -e "$root" ]; do root=$(dirname "$root"); done
[ -d "$root" ] && [ -w "$root" ] || echo unwritable=
echo "free=$(df -Pk "$root" | awk 'END { print $(NF - 2) }')\""""


def check_remote(context: Context, remote: str, *, trial: bool) -> Iterator[Finding]:
    try:
        survey(context, remote, fresh=True)
        yield ok("it accepts the login")
        yield from _folder(context, remote)
        sites = sites_of(context, remote)
    except LoginNeeded as error:
        yield warning(str(error), "its jobs go on, but nothing is heard of them until you log in")
    except Unreachable as error:
        yield problem(str(error), f"get `ssh {quote(context.config.remote(remote).host)}` to work")
    except BadInput as error:
        yield problem(str(error), "mend its name, or its [remote] table in the config")
    else:
        for site in sites:
            yield from check_site(context, site, trial=trial)


def _folder(context: Context, remote: str) -> Iterator[Finding]:
    root, asked = folders_of(context, remote)[1], clock.now()
    answer = context.transport(remote).run(f"root={quote(root)}\n{_QUESTIONS}")
    facts = dict(line.partition("=")[::2] for line in os.fsdecode(answer.out).splitlines())
    if "unwritable" in facts:
        yield problem(f"{root} cannot be written", f"set another `root` in [remote.{remote}]")
    elif facts.get("free", "").isdecimal():
        yield from little_room(root, int(facts["free"]) / 1024)
    if facts.get("mode", "")[4:10].strip("-S"):
        yield open_to_others(root)
    if tool := facts.get("missing"):
        yield problem(f"it has no {tool}, which uploads need", "put it on the login PATH there")
    theirs = float(facts.get("now") or asked)
    if (skew := max(asked - theirs, theirs - clock.now())) > _CLOCK_SLACK:
        text = f"its clock is {short_duration(skew)} off this one, and so are the times shown"
        yield warning(text, "turn on time synchronisation where it is wrong")


def check_site(context: Context, site: Site, *, trial: bool) -> Iterator[Finding]:
    title = backend_title(site.backend)
    try:
        found = gpus.capacity(context, site)
        context.backend(site).observe([])
    except ActionFailed as error:
        yield problem(str(error), f"if {title} stays silent, tell its admins; no job is lost")
        return
    if not isinstance(found, Machine):
        cpus = max((part.cpus_total for part in found), default=0)
        idle = warning(f"{title} answers, but shows no CPU", "ask its admins where you may run")
        yield ok(f"{title} answers") if cpus else idle
        yield from check_rules(context, site, trial=trial)
        return
    yield ok(f"a plain host: CPUs {found.cpus}, GPUs {len(found.gpus)}")
    if found.has_driver and found.gpu_problem:
        yield problem(found.gpu_problem, "GPU jobs wait until `nvidia-smi` works there")
    yield from held_by_little(found, f"[remote.{site.remote}]")
    yield logout_finding(context.transport(site.remote))
