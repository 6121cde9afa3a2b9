"""The remotes that a user might mean, to offer in completions."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from jobterm.core.config import ssh_config_path
from jobterm.runner.context import Context
from jobterm.runner.sites.status import known_sites

_HOST_OR_INCLUDE = r"(?im)^[ \t]*(Host|Include)[ \t=]+([^#\n]*)"
_INCLUDE_DEPTH = 4  # a file may include itself


def known_remotes(context: Context) -> list[str]:
    """Those of the config, those that were used, and then the SSH config's hosts."""
    used = (site.remote for site in known_sites(context) if site.remote)
    path = ssh_config_path() or os.path.expanduser("~/.ssh/config")
    return list(dict.fromkeys([*context.config.remotes, *used, *_ssh_hosts(path)]))


def _ssh_hosts(path: str, depth: int = 0) -> Iterator[str]:
    with suppress(OSError), open(path, errors="replace") as config:
        for keyword, words in re.findall(_HOST_OR_INCLUDE, config.read()):
            if keyword.lower() == "host":
                yield from (name for name in words.split() if re.fullmatch(r"\w[\w.-]*", name))
            elif depth < _INCLUDE_DEPTH:
                for included in _files_named(words):
                    yield from _ssh_hosts(included, depth + 1)


def _files_named(words: str) -> Iterator[str]:
    from glob import glob

    for word in words.split():
        pattern = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(word.strip('"')))
        yield from sorted(glob(pattern))
