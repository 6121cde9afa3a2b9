"""What every action works with: the store, the config, and one backend for each site."""

import os
from _thread import RLock
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from jobterm.backends.base import (
    Backend,
    BackendContext,
    LocalBackend,
    MachineBackend,
    QueueBackend,
    capabilities,
)
from jobterm.backends.direct.host import machine_id
from jobterm.backends.registry import open_backend, open_local, open_machine
from jobterm.backends.transport.base import Prompter, Result, Transport
from jobterm.backends.transport.connect import open_transport
from jobterm.core import clock
from jobterm.core.config import Config, config_from, config_path, config_text, state_dir
from jobterm.core.errors import BadInput
from jobterm.core.job import ADOPTED, HERE, Job, Site
from jobterm.core.poll_memo import PollMemo
from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.core.store.cache import Cache, file_name
from jobterm.core.store.store import Store

if TYPE_CHECKING:
    from jobterm.core.store.table import Table

__all__ = ["Context", "Prompter"]

CommandHook = Callable[[str, str, float, int | None], None]  # remote, script, seconds, exit code
Progress = Callable[[int, int], None]  # bytes done, bytes in all
_Opened = TypeVar("_Opened", bound=Backend)


class Context:
    """The store, the config and the open connections of one process. Safe to share among threads.

    With no prompter, nothing asks the user anything. `warn` tells the user something at once. Given
    it, a config with a mistake is only warned of, and the last good settings hold.
    """

    def __init__(
        self,
        prompter: Prompter | None = None,
        on_command: CommandHook | None = None,
        warn: Callable[[str], None] | None = None,
        *,
        home: str = "",
        config_file: str = "",
    ) -> None:
        self.config_path = config_path(config_file)
        self._warn = warn
        self.good_config_text: str | None = None  # if the file was read and had no mistake
        self.prompter = prompter
        self.on_command = on_command
        self.store = Store(state_dir(home))
        self.cache = Cache(self.store.layout.cache)
        self.machine_id = machine_id()
        self.machine_dir = self.store.layout.machine_dir(self.machine_id)
        self.saved_others: dict[Site, object] = {}
        self.polled_rows: defaultdict[Site, PollMemo] = defaultdict(PollMemo)
        self.recorded_jobs: defaultdict[Site, dict[str, Job | None]] = defaultdict(dict)
        self.known_table: Table | None = None  # a front's own, to save each action a full read
        self._transports: dict[str, Transport] = {}
        self._backends: dict[Site, Any] = {}
        self._retired: list[Backend | Transport] = []  # another thread may still be using one
        self._lock = RLock()

    @cached_property
    def config(self) -> Config:
        try:
            return self.read_config()
        except BadInput as error:
            if self._warn is None or (last := self.last_good_config()) is None:
                raise
            self._warn(f"the last good settings hold until the config is mended: {error}")
            return last

    def warn(self, text: str) -> None:
        if self._warn:
            self._warn(text)

    def read_config(self, text: str | None = None) -> Config:
        """Read the config file as it is now, or its given text. Raises if it has a mistake."""
        text = config_text(self.config_path) if text is None else text
        config, self.good_config_text = config_from(self.config_path, text), text
        return config

    def require_good_config(self) -> None:
        """Raise if the config has a mistake. New jobs must not get defaults that were replaced."""
        if self.good_config_text is None:
            self.config = self.read_config()

    def remember_config(self) -> None:
        """Save the config that was read, for when the file has a mistake."""
        if self.good_config_text is not None:
            with suppress(OSError):
                disk.replace(self._last_config_path, self.good_config_text.encode(), durable=False)

    def last_good_config(self) -> Config | None:
        with suppress(OSError, ValueError, BadInput):
            return config_from(self.config_path, disk.read(self._last_config_path).decode())
        return None

    @property
    def _last_config_path(self) -> str:
        return f"{self.machine_dir}/config-{file_name(self.config_path)}.toml"

    def use_config(self, config: Config) -> None:
        """Switch to a new config, and open backends afresh.

        A connection stays unless its route has changed: it may have cost a two-factor code.
        """
        with self._lock:
            moved = [r for r in self._transports if _route(config, r) != _route(self.config, r)]
            self._retired += [*self._backends.values(), *map(self._transports.pop, moved)]
            self.config, self._backends = config, {}

    def transport(self, remote: str) -> Transport:
        with self._lock:
            if remote not in self._transports:
                settings = self.config.remote(remote)
                opened = open_transport(
                    remote,
                    settings.host,
                    kind=settings.transport,
                    prompter=self.prompter,
                    state=self.store.home,
                    keep_login=settings.keep_login,
                )
                hook = self.on_command
                self._transports[remote] = _Reported(opened, hook) if hook else opened
            return self._transports[remote]

    def backend(self, site: Site) -> Backend:
        return self._backend(site, open_backend)

    def queue_backend(self, site: Site) -> QueueBackend:
        """Return the backend of a site whose capabilities include `own_queue`."""
        return cast(QueueBackend, self.backend(site))

    def machine_backend(self, remote: str) -> MachineBackend:
        """Return the backend for a machine's direct jobs."""
        return self._backend(Site(remote), open_machine)

    def local_backend(self) -> LocalBackend:
        return self._backend(HERE, open_local)

    def _backend(self, site: Site, opener: Callable[[BackendContext], _Opened]) -> _Opened:
        with self._lock:
            if site not in self._backends:
                own = self.transport(site.remote)
                context = BackendContext(site, own, self.config, self.store.home, self.transport)
                self._backends[site] = opener(context)
            backend: _Opened = self._backends[site]
            return backend

    def reaches(self, job: Job | Row) -> bool:
        """Tell whether this machine can follow and steer the job, or only another one can."""
        is_shared = capabilities(job.site).shared and job.machine != ADOPTED
        return job.machine == self.machine_id or is_shared

    def jobs(self, ids: Iterable[int]) -> list[Job]:
        """Read jobs from the store, parsing each file only once while it is unchanged."""
        return self.store.get_many(ids)

    @property
    def drain_marker(self) -> str:
        return f"{self.machine_dir}/draining"

    @property
    def draining(self) -> bool:
        return os.path.exists(self.drain_marker)

    def close(self) -> None:
        for part in (*self._retired, *self._backends.values(), *self._transports.values()):
            getattr(part, "close", lambda: None)()


def _route(config: Config, remote: str) -> tuple[str, str]:
    settings = config.remote(remote)
    return settings.host, settings.transport


class _Reported:
    """A transport that tells a hook of each script. Secrets travel as data, which is not told."""

    def __init__(self, transport: Transport, hook: CommandHook) -> None:
        self._transport, self._hook = transport, hook

    @property
    def remote(self) -> str:
        return self._transport.remote

    def run(self, script: str, *, data: bytes = b"", timeout: float = 60) -> Result:
        began, code = clock.monotonic(), None
        try:
            result = self._transport.run(script, data=data, timeout=timeout)
            code = result.code
            return result
        finally:
            self._hook(self.remote, script, clock.monotonic() - began, code)

    def attached(self, script: str, *, terminal: bool) -> list[str]:
        return self._transport.attached(script, terminal=terminal)

    def close(self) -> None:
        self._transport.close()
