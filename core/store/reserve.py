"""Room set aside in the state folder, so that jobs can end and be cancelled on a full disk.

A spare file becomes the draft of a job file and is written over. Deleting it would not do: a job
that is filling the disk would take the room first.
"""

import os
from contextlib import suppress

from jobterm.core.store import disk

_NAMES = frozenset(map(str, range(32)))
_SIZE = 16 << 10


class Reserve:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    @property
    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def spares(self) -> list[str]:
        return [f"{self._folder}/{name}" for name in disk.names_in(self._folder) if name in _NAMES]

    def refill(self) -> bool:
        """Make the spares that are missing. False if the disk has no room for them."""
        try:
            for name in _NAMES.difference(disk.names_in(self._folder)):
                # Random, or a filesystem that compresses would set nothing aside.
                disk.replace(f"{self._folder}/{name}", os.urandom(_SIZE), durable=False)
        except OSError as error:
            return not disk.is_full(error)
        return True

    def lend(self, path: str, *, urgent: bool) -> bool:
        """Move a spare to `path`. False if there is none; half are only for what is urgent."""
        spares = self.spares()
        if len(spares) > (0 if urgent else len(_NAMES) // 2):
            with suppress(OSError):
                os.replace(spares[0], path)
                return True
        return False

    def give_up_one(self) -> None:
        """Make room for a short message. Only a whole reserve does."""
        if len(spares := self.spares()) == len(_NAMES):
            disk.discard(spares[:1])
