"""The remotes that a user might mean, to offer in completions."""

import os
import re
from contextlib import suppress

from jobterm.actions.context import Context
from jobterm.actions.sites.status import known_sites


def known_remotes(context: Context) -> list[str]:
    """Those of the config, those that were used, and then the SSH config's hosts."""
    used = (site.remote for site in known_sites(context) if site.remote)
    return list(dict.fromkeys([*context.config.remotes, *used, *_ssh_hosts()]))


def _ssh_hosts() -> list[str]:
    path = os.path.expanduser(os.environ.get("JOBTERM_SSH_CONFIG") or "~/.ssh/config")
    with suppress(OSError), open(path, errors="replace") as config:
        lines = re.findall(r"(?im)^[ \t]*Host[ \t=]+([^#\n]*)", config.read())
        return [name for line in lines for name in line.split() if re.fullmatch(r"\w[\w.-]*", name)]
    return []
