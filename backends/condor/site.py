"""A pool's rules, as far as they can be asked for."""

from jobterm.backends.base import SiteFact
from jobterm.backends.scheduler.session import Session

_QUESTIONS = """for name in MAX_JOBS_PER_OWNER START_SCHEDULER_UNIVERSE SCHEDD_HOST; do
  section $name; condor_config_val $name 2>/dev/null </dev/null || :
done"""
_USUAL_CAP = 100_000


def checkup(session: Session) -> list[SiteFact]:
    said = {name: text.strip() for name, text in session.ask(_QUESTIONS, "read its rules").items()}
    facts = []
    if (cap := said["MAX_JOBS_PER_OWNER"]).isdecimal() and 0 < int(cap) < _USUAL_CAP:
        text = f"at most {int(cap):,} jobs may be queued at once"
        facts.append(SiteFact(text, {"max_submitted": int(cap)}, needed=False))
    if said["START_SCHEDULER_UNIVERSE"].lower() == "false":
        facts.append(SiteFact("scheduler-universe jobs never start", {"gate_universe": "local"}))
    if host := said["SCHEDD_HOST"]:
        fix = "if it cannot read jobterm's `root`, set one that it can: -spool is not supported"
        facts.append(SiteFact(f"its schedd is on another machine, {host}", fix=fix))
    return facts
