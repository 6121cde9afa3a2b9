"""A scheduler's rules, held against the config, and the config that fits them."""

from collections.abc import Iterator, Mapping

import tomlkit

from jobterm.actions.doctor.finding import Finding, ok, problem, warning
from jobterm.backends.base import SiteFact
from jobterm.core.files.config import REMOTE_KEYS
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import folders_of


def check_rules(context: Context, site: Site, *, trial: bool) -> Iterator[Finding]:
    root = folders_of(context, site.remote)[1]
    facts = context.queue_backend(site).checkup(root, trial=trial)
    if not site.remote:
        facts = [_at_home(fact) for fact in facts]
    configured = context.config.site(site.remote)._asdict() | {"root": root}
    yield from (_judged(fact, configured) for fact in facts)
    wanted = {name: value for fact in facts for name, value in fact.settings.items()}
    if wanted:
        tables = {"remote": {site.remote: wanted}} if site.remote else {"local": wanted}
        yield Finding("ok", "these settings fit the site", config=tomlkit.dumps(tables))


def _at_home(fact: SiteFact) -> SiteFact:
    """Reword a fact for a login node, where jobterm's folder is no key of the config."""
    root = fact.settings.get("root")
    return SiteFact(fact.text, fix=f"export JOBTERM_HOME={root}") if root else fact


def _judged(fact: SiteFact, configured: Mapping[str, object]) -> Finding:
    lacking = [
        f"`{name} = {tomlkit.item(value).as_string()}`"
        for name, value in fact.settings.items()
        if not _covers(configured[name], REMOTE_KEYS[name].kind.parse(value))
    ]
    if lacking:
        fix = f"set {' and '.join(lacking)} in the config, as below"
        return (problem if fact.needed else warning)(fact.text, fix)
    return warning(fact.text, fact.fix) if fact.fix else ok(fact.text)


def _covers(configured: object, wanted: object) -> bool:
    if isinstance(configured, tuple) and isinstance(wanted, tuple):
        return set(configured) >= set(wanted)
    return configured == wanted
