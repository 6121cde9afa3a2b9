"""The settings in the optional config file. `core.files.config` checks them."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from jobterm.core.job import DIRECT, Site
from jobterm.core.machine import GPU_FREE_BELOW, GPU_SETTLE
from jobterm.core.spec import EMPTY

POLL = 30.0
KEEP_LOGIN = 86400.0


class SiteSettings(NamedTuple):
    """What differs from one cluster to the next. A dialect reads those that it has a use for."""

    account: str = ""
    cluster: str = ""
    gpu_option: str = "gres"
    omit: tuple[str, ...] = ()
    arrays: bool = True
    max_submitted: int = 0
    gate_universe: str = "scheduler"
    spool: bool = False


class LocalSettings(NamedTuple):
    cpus: int | None = None
    gpu_ids: tuple[int, ...] | None = None
    gpu_free_below: int = GPU_FREE_BELOW
    gpu_ignore: tuple[str, ...] = ()
    gpu_settle: float = GPU_SETTLE
    backend: str = DIRECT
    grace: float = 10.0
    poll: float = POLL
    site: SiteSettings = SiteSettings()


class RemoteSettings(NamedTuple):
    host: str = ""
    backend: str = ""
    transport: str = "auto"
    poll: float | None = None
    root: str = "~/.jobterm"
    address: str = ""
    keep_login: float = KEEP_LOGIN
    gpu_free_below: int = GPU_FREE_BELOW
    gpu_ignore: tuple[str, ...] = ()
    gpu_settle: float = GPU_SETTLE
    defaults: Mapping[str, Any] = EMPTY
    site: SiteSettings = SiteSettings()


class Config(NamedTuple):
    theme: str = ""
    keys: Mapping[str, str] = EMPTY
    defaults: Mapping[str, Any] = EMPTY  # job keys, checked but as written
    local: LocalSettings = LocalSettings()
    remotes: Mapping[str, RemoteSettings] = EMPTY
    pools: Mapping[str, tuple[str, ...]] = EMPTY  # members as written

    @property
    def default_remote(self) -> str:
        """Return the `remote` of `[defaults]`: a name, or a list with commas. Empty for here."""
        written = self.defaults.get("remote", "")
        names = (written if isinstance(written, str) else ",".join(written)).replace(" ", "")
        return "" if names == "local" else names

    def machines(self, remote: str) -> list[str]:
        """List the machines that a `remote` stands for: a pool's members, or else itself."""
        return list(dict.fromkeys(site.remote for site in self.members(remote))) or [remote]

    def members(self, remote: str) -> list[Site]:
        """List the members of a pool or a list; none for one machine. A backend may be empty."""
        if "," not in remote and remote not in self.pools:
            return []
        words = (word for name in remote.split(",") for word in self.pools.get(name, [name]))
        pairs = (word.partition("/")[::2] for word in dict.fromkeys(words))
        return [Site("" if name == "local" else name, backend) for name, backend in pairs]

    def remote(self, name: str) -> RemoteSettings:
        settings = self.remotes.get(name, RemoteSettings())
        return settings._replace(host=settings.host or name)

    def site(self, remote: str) -> SiteSettings:
        return self.remote(remote).site if remote else self.local.site

    def leaves_order_to_jobterm(self, site: Site) -> bool:
        """Tell whether a scheduler gets each job in its turn, by nature or by a setting."""
        from jobterm.core.schedulers import find_scheduler, leaves_order_to_jobterm

        setting = (scheduler := find_scheduler(site.backend)) and scheduler.keeps_no_order_with
        is_set = bool(setting and getattr(self.site(site.remote), setting))
        return is_set or leaves_order_to_jobterm(site.backend)


def _xdg(variable: str, fallback: str) -> str:
    folder = os.environ.get(variable, "")
    return folder if os.path.isabs(folder) else os.path.expanduser(fallback)


def _setting(variable: str, given: str = "") -> str:
    path = given or os.environ.get(variable)
    return os.path.abspath(os.path.expanduser(path)) if path else ""


def state_dir(given: str = "") -> str:
    return _setting("JOBTERM_HOME", given) or f"{_xdg('XDG_STATE_HOME', '~/.local/state')}/jobterm"


def ssh_config_path() -> str:
    """Return the SSH config file that was asked for; empty for the usual one."""
    return _setting("JOBTERM_SSH_CONFIG")


def config_path(given: str = "") -> str:
    folder = _xdg("XDG_CONFIG_HOME", "~/.config")
    return _setting("JOBTERM_CONFIG", given) or f"{folder}/jobterm/config.toml"


def config_text(path: str) -> str:
    """Read the config file; empty if there is none."""
    if not os.path.exists(path):
        return ""
    from jobterm.core.files.document import read_text

    return read_text(path)


def config_from(path: str, text: str) -> Config:
    return parse_config(path, text) if text else Config()


def parse_config(path: str, text: str) -> Config:
    from jobterm.core.files.config import checked_config

    fields = checked_config(path, text)
    tables = fields.pop("remotes").items()
    remotes = {name: RemoteSettings(**_with_site(table)) for name, table in tables}
    local = LocalSettings(**_with_site(fields.pop("local")))
    return Config(local=local, remotes=remotes, **fields)


def _with_site(table: dict[str, Any]) -> dict[str, Any]:
    """Gather a machine's site settings, which the file has among its other keys."""
    site = {name: table.pop(name) for name in SiteSettings._fields if name in table}
    return table | {"site": SiteSettings(**site)}


def load_config() -> Config:
    return config_from(config_path(), config_text(config_path()))
