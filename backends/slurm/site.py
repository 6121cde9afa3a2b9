"""Fitting a request to a site's settings."""

from jobterm.backends.slurm.directives import Directives
from jobterm.backends.slurm.options import Options
from jobterm.core.config import SiteSettings


def for_site(options: Options, directives: Directives, settings: SiteSettings) -> Options:
    """Return the options in the form that the site takes. `directives` are a user's script's."""
    if settings.account and "account" not in directives:
        return {"account": settings.account} | options
    return options
