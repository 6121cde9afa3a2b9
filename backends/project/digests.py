"""The checksums of a project's large files, kept from one launch to the next."""

import hashlib
import os

from jobterm.core import clock
from jobterm.core.store.cache import Cache
from jobterm.core.store.layout import Layout

LARGE = 1 << 18
_SETTLED = 2.0  # seconds; until then another write could leave a file's times as they are


def version_of(descriptor: int) -> str:
    """Return a word that differs after any write, or none for a file that is to be read anyway.

    The file must be open: NFS may otherwise answer with the times that it saw a minute ago.
    """
    found = os.fstat(descriptor)
    if found.st_size < LARGE or clock.now() - found.st_ctime < _SETTLED:
        return ""
    return f"{found.st_dev} {found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


class Digests:
    def __init__(self, state: str, project: str) -> None:
        self._cache, self._project = Cache(Layout(state).cache) if state else None, project
        saved = self._cache.get("digests", project) if self._cache else None
        self._saved: dict[str, str] = saved if isinstance(saved, dict) else {}
        self._used: dict[str, str] = {}

    def sha256(self, descriptor: int, version: str) -> str:
        """Sum a file that holds this version of one of the project's."""
        if not (found := self._saved.get(version)):
            digest, offset = hashlib.sha256(), 0
            while block := os.pread(descriptor, 1 << 16, offset):
                digest.update(block)
                offset += len(block)
            found = digest.hexdigest()
        if version:
            self._used[version] = found
        return found

    def save(self) -> None:
        if self._cache and self._used != self._saved:
            self._cache.put("digests", self._project, self._used)
