"""One job on request: finding it by its id, and what more HTCondor knows of it."""

import re
from shlex import quote

from jobterm.backends.condor import ads
from jobterm.backends.condor.ads import Ad, number, text
from jobterm.backends.condor.layout import schedd_of
from jobterm.backends.condor.others import as_jobs
from jobterm.backends.condor.remote import ask
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.scheduler.text import printable
from jobterm.backends.transport.base import Transport
from jobterm.core.errors import BadInput
from jobterm.core.job import Job, Site

_STATUSES = ("", "Idle", "Running", "Removed", "Completed", "Held", "Transferring", "Suspended")


def _look_up(transport: Transport, key: str, schedd: str = "", more: str = "") -> Sections:
    """`more` are shell lines that find the live ads in `$live`."""
    bound = "-match 1" if "." in key else ""
    script = f"""schedd={quote(schedd)} attributes={ads.ATTRIBUTES}
section queue; live=$(queue -allusers {key} -json -attributes $attributes) || exit 1
printf '%s\\n' "$live"
section history
if [ -z "$live" ] || [ -z "{bound}" ]; then
  past=$(ask condor_history {key} {bound} -scanlimit 50000 -json -attributes $attributes) &&
    printf '%s\\n' "$past"
fi 2>/dev/null
{more}"""
    return ask(transport, script, "ask HTCondor")


def _found(sections: Sections) -> dict[str, Ad]:
    return ads.by_id(sections["history"]) | ads.by_id(sections["queue"])


def find(transport: Transport, site: Site, scheduler_id: str) -> list[Job]:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", scheduler_id):
        raise BadInput(f"{scheduler_id!r} is not an HTCondor job id, such as 12 or 12.0.")
    return as_jobs(site, _found(_look_up(transport, scheduler_id)))


def details(transport: Transport, job: Job) -> dict[str, str]:
    key = job.attempt.scheduler_id
    if not key:
        return {}
    analyse = f"""section analysis
case $live in *'"JobtermOpen": false'*) ;; *'"JobStatus": 1'*)
  ask condor_q -allusers -better-analyze {key} 2>/dev/null ;;
esac"""
    sections = _look_up(transport, key, schedd_of(job), analyse)
    ad = _found(sections).get(key)
    if ad is None or (job.id and ad.get("jobtermpart") != job.attempt.handle.get("part")):
        return {}
    status = ads.status(ad)
    used = ads.usage(ad) if number(ad, "numjobstarts") and not job.attempt.usage else {}
    found = {
        "HTCondor state": _STATUSES[status] if status < len(_STATUSES) else str(status),
        "why it waits": analysis(sections["analysis"]),
        "hold reason": text(ad, "holdreason") if status == ads.HELD else "",
        "removed because": text(ad, "removereason"),
        "machine": ads.host(ad),
        "starts": str(number(ad, "numjobstarts") or ""),
        "priority": str(number(ad, "jobprio") or ""),
        **{f"{name} used": amount for name, amount in used.items()},
        "schedd": schedd_of(job),
        "HTCondor's events": f"{batch_folder(job)}/events" if job.id else "",
    }
    return {name: printable(value) for name, value in found.items() if value}


def analysis(report: str) -> str:
    """`condor_q -better-analyze` in one sentence."""

    def count(words: str) -> int:
        said = re.search(rf"(\d+) (?:slots? )?(?:{words})", report)
        return int(said[1]) if said else 0

    steps = dict(re.findall(r"(?m)^\[(\d+)\] +\d+ +(.*)$", report))
    unmatched = re.findall(r"(?m)^\[\d+\] +0 +(.*)$", report)
    if count("are able to run|match and are willing to run"):
        return "a machine can run it, so it should start at the next negotiation"
    if count("match and are already running|match but are serving|would match if drained"):
        return "the machines that match it are busy"
    if plain := [each for each in unmatched if not re.search(r"\[\d+\]", each)]:
        return "no machine meets " + ", nor ".join(_with_values(each, report) for each in plain)
    if unmatched:
        both = re.sub(r"\[(\d+)\]", lambda m: f"({steps.get(m[1], m[0])})", unmatched[0])
        return f"no machine meets all of {_with_values(both, report)}"
    if count("reject your job because"):
        return "the machines that it fits refuse it by their own policy"
    return "no machine is free for it" if report.strip() else ""


def _with_values(condition: str, report: str) -> str:
    defined = re.findall(r"(?m)^ +(\w+) = (.*)$", report)
    values = [
        f"{name} = {value}" for name, value in defined if re.search(rf"\b{name}\b", condition)
    ]
    return condition.strip() + (f" ({', '.join(values)})" if values else "")
