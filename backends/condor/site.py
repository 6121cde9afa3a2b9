"""A pool's rules, as far as they can be asked for."""

from shlex import quote

from jobterm.backends.base import SiteFact
from jobterm.backends.scheduler.session import Session
from jobterm.backends.script.sh_files import shell_file

_USUAL_CAP = 100_000


def checkup(session: Session, root: str, *, trial: bool) -> list[SiteFact]:
    script = shell_file("checkup", __file__) + (f"try_folder {quote(root)}" if trial else "")
    said = {name: text.strip() for name, text in session.ask(script, "read its rules").items()}
    facts = []
    if (cap := said["MAX_JOBS_PER_OWNER"]).isdecimal() and 0 < int(cap) < _USUAL_CAP:
        text = f"at most {int(cap):,} jobs may be queued at once"
        facts.append(SiteFact(text, {"max_submitted": int(cap)}, needed=False))
    if said["START_SCHEDULER_UNIVERSE"].lower() == "false":
        facts.append(SiteFact("scheduler-universe jobs never start", {"gate_universe": "local"}))
    if said.get("trial") == "unreachable":
        facts.append(SiteFact(f"its schedd cannot reach {root}", {"spool": True}))
    elif (host := said["SCHEDD_HOST"]) and not (said.get("trial") or session.settings.spool):
        fix = "if it cannot read jobterm's `root`, set one that it can, or `spool = true`"
        facts.append(SiteFact(f"its schedd is on another machine, {host}", fix=fix))
    return facts
