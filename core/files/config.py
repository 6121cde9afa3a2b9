"""The config file's keys, and checking its text against them."""

from collections.abc import Mapping
from typing import Any

from jobterm.core.errors import BadInput
from jobterm.core.files import kinds, values
from jobterm.core.files.document import Document
from jobterm.core.files.keys import Key
from jobterm.core.files.queuefile import checked_keys


def _number_or(kind: kinds.Kind, unit: str) -> kinds.Kind:
    """Make a kind that also takes a bare number, in its one obvious unit."""

    def parse(value: Any) -> Any:
        bare = values.scalar(value).replace(".", "", 1).isdigit()
        return kind.parse(f"{value}{unit}" if bare else value)

    return kinds.Kind(parse, {"type": ["number", "string"]})


def _pause(value: Any) -> float:
    return 0.0 if value == "0s" else values.duration(value)


_SECONDS = _number_or(kinds.DURATION, "s")
# A row for each field of `SiteSettings`. They are keys of [local] and of each remote.
SITE_KEYS: Mapping[str, Key] = {
    "account": Key(kinds.WORD, "", "Slurm: the account of jobs that name none."),
    "cluster": Key(kinds.WORD, "", "Slurm: which cluster, where one login reaches several."),
    "gpu_option": Key(
        kinds.choice("gres", "gpus-per-node", "gpus", "none"),
        "",
        "Slurm: how to ask for GPUs: gres (the default), gpus-per-node, gpus, or none.",
    ),
    "arrays": Key(kinds.SWITCH, "", "Slurm: false submits each point of a sweep by itself."),
    "omit": Key(kinds.WORDS, "", "What the site refuses, such as mem, export or stream_output."),
    "max_submitted": Key(kinds.POSITIVE, "", "The most jobs that you may have in its queue."),
    "gate_universe": Key(
        kinds.choice("scheduler", "local"), "", "HTCondor: where the gate runs. Default: scheduler."
    ),
    "spool": Key(kinds.SWITCH, "", "HTCondor: submit with -spool, as its schedd cannot read root."),
}
_GPU_KEYS = {
    "gpu_free_below": Key(
        _number_or(kinds.SIZE, "M"),
        "",
        "A GPU with no process is free under this much used memory. Default: 1000M.",
    ),
    "gpu_ignore": Key(kinds.WORDS, "", "More programs that leave a GPU free."),
    "gpu_settle": Key(
        _number_or(kinds.Kind(_pause, kinds.STRING), "s"),
        "",
        "How long a GPU is left alone after another's process. Default: 15s.",
    ),
}
LOCAL_KEYS: Mapping[str, Key] = {
    "cpus": Key(kinds.POSITIVE, "", "CPUs that jobs may use. Default: all."),
    "gpu_ids": Key(kinds.GPU_IDS, "", "GPUs that jobs may use. Default: all."),
    **_GPU_KEYS,
    "backend": Key(kinds.BACKEND, "", "The default backend here. Default: direct."),
    "grace": Key(_SECONDS, "", "How long a stopped job has before it is killed. Default: 10s."),
    "poll": Key(_SECONDS, "", "The least time between polls of a scheduler here. Default: 30s."),
    **SITE_KEYS,
}
REMOTE_KEYS: Mapping[str, Key] = {
    "host": Key(kinds.Kind(values.host, kinds.STRING), "", "The SSH host. Default: NAME."),
    "backend": Key(kinds.BACKEND, "", "Default: Slurm, else HTCondor, else direct."),
    "transport": Key(kinds.choice("auto", "asyncssh", "openssh"), "", "Default: auto."),
    "poll": Key(
        _SECONDS, "", "The least time between polls. Default: 30s, or 5s for a plain host."
    ),
    "root": Key(kinds.WORD, "", "jobterm's folder there. Default: ~/.jobterm."),
    "address": Key(kinds.WORD, "", "Where other ranks reach it. Default: where SSH reached it."),
    "keep_login": Key(_SECONDS, "", "How long an unused shared login stays open. Default: 24h."),
    **{name: key._replace(meaning="As in `[local]`.") for name, key in _GPU_KEYS.items()},
    **SITE_KEYS,
}
POOL_KEYS: Mapping[str, Key] = {
    "remotes": Key(
        kinds.MEMBERS, "", "Its members in order of preference: `local`, a host or HOST/BACKEND."
    ),
}


def checked_config(path: str, text: str) -> dict[str, Any]:
    """Return the fields of a `Config`, with a table for `local` and for each remote."""
    document = Document(path, text)
    table = document.table
    document.refuse_unknown(table, ("theme", "keys", "defaults", "local", "remote", "pool"))
    with document.blame("theme"):
        theme = values.text(table.get("theme", ""))
    with document.blame("keys"):
        bindings = values.table(table.get("keys", {}), '{ cancel = "d" }')
        keys = {action: ",".join(values.texts(key)) for action, key in bindings.items()}
    local = _settings(document, document.section(table, "local"), LOCAL_KEYS, "local")
    remotes = document.section(table, "remote")
    pools = document.section(table, "pool")
    return {
        "pools": {name: _pool(document, pools, name, remotes) for name in pools},
        "theme": theme,
        "keys": keys,
        "defaults": checked_keys(document, document.section(table, "defaults"), "defaults"),
        "local": local,
        "remotes": {name: _remote(document, remotes, name) for name in remotes},
    }


def _remote(document: Document, remotes: Mapping[str, Any], name: str) -> dict[str, Any]:
    path = ("remote", name)
    if not isinstance(remotes[name], dict):
        raise BadInput(f"{document.where(path)}: give each remote its own [remote.NAME] table")
    table = dict(remotes[name])
    defaults = document.section(table, *path, "defaults")
    table.pop("defaults", None)
    return {
        "defaults": checked_keys(document, defaults, *path, "defaults"),
        **_settings(document, table, REMOTE_KEYS, *path),
    }


def _pool(
    document: Document, pools: Mapping[str, Any], name: str, remotes: Mapping[str, Any]
) -> tuple[str, ...]:
    path = ("pool", name)
    table = pools[name] if isinstance(pools[name], dict) else {}
    members: tuple[str, ...] = _settings(document, table, POOL_KEYS, *path).get("remotes", ())
    with document.blame(*path):
        values.host(name)
        if not members:
            raise BadInput('give each pool a [pool.NAME] table with remotes = ["local", "box1"]')
        if name == "local" or name in remotes:
            raise BadInput(f"'{name}' is a machine's name: give the pool another")
        if inner := next((each for each in members if each.partition("/")[0] in pools), ""):
            raise BadInput(f"its member '{inner}' is a pool's name: list machines")
    return members


def _settings(
    document: Document, table: Mapping[str, Any], keys: Mapping[str, Key], *path: str
) -> dict[str, Any]:
    document.refuse_unknown(table, keys, *path)
    settings = {}
    for key, value in table.items():
        with document.blame(*path, key):
            settings[key] = keys[key].kind.parse(value)
    return settings
