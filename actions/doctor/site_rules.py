"""A scheduler's rules, held against the config, and the config that fits them."""

from collections.abc import Iterator, Mapping

import tomlkit

from jobterm.actions.doctor.finding import Finding, ok, problem, warning
from jobterm.backends.base import SiteFact
from jobterm.core.files.config import SITE_KEYS
from jobterm.core.job import Site
from jobterm.runner.context import Context


def check_rules(context: Context, site: Site) -> Iterator[Finding]:
    facts = context.queue_backend(site).checkup()
    configured = context.config.site(site.remote)._asdict()
    yield from (_judged(fact, configured) for fact in facts)
    if wanted := {name: value for fact in facts for name, value in fact.settings.items()}:
        tables = {"remote": {site.remote: wanted}} if site.remote else {"local": wanted}
        yield Finding("ok", "these settings fit the site", config=tomlkit.dumps(tables))


def _judged(fact: SiteFact, configured: Mapping[str, object]) -> Finding:
    lacking = [
        f"`{name} = {tomlkit.item(value).as_string()}`"
        for name, value in fact.settings.items()
        if not _covers(configured[name], SITE_KEYS[name].kind.parse(value))
    ]
    if lacking:
        fix = f"set {' and '.join(lacking)} in the config, as below"
        return (problem if fact.needed else warning)(fact.text, fix)
    return warning(fact.text, fact.fix) if fact.fix else ok(fact.text)


def _covers(configured: object, wanted: object) -> bool:
    if isinstance(configured, tuple) and isinstance(wanted, tuple):
        return set(configured) >= set(wanted)
    return configured == wanted
