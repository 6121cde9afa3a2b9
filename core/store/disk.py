"""Private, durable writes, locks, and room set aside for a full disk."""

import errno
import fcntl
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from jobterm.core import clock

_SYNC_ONE_BY_ONE = 24
_SPARE_NAMES = frozenset(map(str, range(32)))
_SPARE_SIZE = 16 << 10


def make_folder(path: str) -> None:
    """Make a folder like `mkdir -p`, but with every new level private."""
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def open_private(path: str, flags: int) -> int:
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        return os.open(path, flags | os.O_CREAT, 0o600)


def write(path: str, data: bytes | Iterable[bytes], *, append: bool = False) -> None:
    descriptor = open_private(path, os.O_WRONLY | (os.O_APPEND if append else os.O_TRUNC))
    if not isinstance(data, bytes):
        with open(descriptor, "wb") as file:
            return file.writelines(data)
    try:  # a file object would double the system calls
        write_all(descriptor, data)
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def overwrite(path: str, data: bytes) -> None:
    """Write into the blocks that the file already has, which on most filesystems needs no room."""
    with open(open_private(path, os.O_WRONLY), "wb") as file:
        file.write(data)
        file.truncate()


def read(path: str) -> bytes:
    descriptor, blocks = os.open(path, os.O_RDONLY), []
    try:
        while block := os.read(descriptor, 1 << 16):
            blocks.append(block)
    finally:
        os.close(descriptor)
    return b"".join(blocks)


def replace(path: str, data: bytes | Iterable[bytes], *, durable: bool = True) -> None:
    """Replace a file so that readers see the old content or the new, never a part."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        write(draft, data)
        if durable:
            sync([draft])
        os.replace(draft, path)
    except OSError:
        discard([draft])
        raise
    if durable:
        sync([os.path.dirname(path)])


def is_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def discard(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)


def sync(paths: Sequence[str]) -> None:
    """Put files or folders of one filesystem on the disk."""
    if len(paths) > _SYNC_ONE_BY_ONE and _sync_filesystem(paths[0]):
        return
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _sync_filesystem(path: str) -> bool:
    import ctypes

    syncfs = getattr(ctypes.CDLL(None), "syncfs", None)  # Linux only
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return syncfs is not None and syncfs(descriptor) == 0
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: str, *, patience: float | None = None) -> Iterator[None]:
    """Hold a lock among threads and processes. It dies with its holder, and is not reentrant.

    Raises BlockingIOError if it is still taken after `patience` seconds.
    """
    descriptor = open_private(path, os.O_RDWR)
    try:
        _take(descriptor, patience)
        yield
    finally:
        # A child between fork and exec shares it.
        _lock_description(descriptor, fcntl.F_UNLCK, wait=False)
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _take(descriptor: int, patience: float | None) -> None:
    """Take both kinds: earlier releases know only `flock`, which GPFS keeps to one node."""
    deadline, wait = clock.monotonic() + (patience or 0), patience is None
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            return _lock_description(descriptor, fcntl.F_WRLCK, wait=wait)
        except BlockingIOError:
            if clock.monotonic() >= deadline:
                raise
            time.sleep(0.002)


def _lock_description(descriptor: int, kind: int, *, wait: bool) -> None:
    """Set an open-file-description lock on a whole file, where the system has those."""
    if sys.platform == "linux":
        whole_file = kind.to_bytes(2, sys.byteorder) + bytes(30)  # a struct flock
        try:
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, whole_file)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOLCK):
                raise


@contextmanager
def unsuspended() -> Iterator[None]:
    """Put off Ctrl-Z until afterwards, so that it freezes nobody who waits for a lock."""
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTSTP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


class Reserve:
    """Room set aside in the state folder, so that jobs can end and be cancelled on a full disk.

    A spare file becomes the draft of a job file and is written over. Deleting it would not do: a
    job that is filling the disk would take the room first.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder

    @property
    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def spares(self) -> list[str]:
        return [f"{self._folder}/{name}" for name in names_in(self._folder) if name in _SPARE_NAMES]

    def refill(self) -> bool:
        """Make the spares that are missing. False if the disk has no room for them."""
        try:
            for name in _SPARE_NAMES.difference(names_in(self._folder)):
                # Random, or a filesystem that compresses would set nothing aside.
                replace(f"{self._folder}/{name}", os.urandom(_SPARE_SIZE), durable=False)
        except OSError as error:
            return not is_full(error)
        return True

    def lend(self, path: str, *, urgent: bool) -> bool:
        """Move a spare to `path`. False if there is none; half are only for what is urgent."""
        spares = self.spares()
        if len(spares) > (0 if urgent else len(_SPARE_NAMES) // 2):
            with suppress(OSError):
                os.replace(spares[0], path)
                return True
        return False

    def give_up_one(self) -> None:
        """Make room for a short message. Only a whole reserve does."""
        if len(spares := self.spares()) == len(_SPARE_NAMES):
            discard(spares[:1])
