"""asyncssh, imported quietly, and the one thread in which all of its connections live."""

import asyncio
import ctypes.util
import queue
import threading
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar


def _loadable(name: str) -> str | None:
    """Find one of asyncssh's optional libraries. `find_library` would run ldconfig, gcc and ld."""
    for file in (f"lib{name}.so", f"lib{name}.so.8", f"lib{name}.so.9", f"lib{name}.dylib"):
        with suppress(OSError):
            ctypes.CDLL(file)
            return file
    return None


_find_library, ctypes.util.find_library = ctypes.util.find_library, _loadable
try:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its import warns that DSA is deprecated
        import asyncssh
finally:
    ctypes.util.find_library = _find_library

# A program that logs at INFO, as Hydra's do, would get a line for every channel.
asyncssh.set_log_level("WARNING")

__all__ = ["Caller", "asyncssh", "loop"]

T = TypeVar("T")

_starting = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="asyncssh", daemon=True).start()
        return _loop


class Caller:
    """A thread that waits for a coroutine, and meanwhile does its blocking work.

    A question is thus asked where Ctrl-C arrives, and the loop goes on serving other hosts.
    """

    def __init__(self) -> None:
        self._errands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(coroutine, loop())
        future.add_done_callback(lambda _: self._errands.put(None))
        try:
            while errand := self._errands.get():
                errand()
            return future.result()
        finally:
            future.cancel()

    async def do(self, work: Callable[[], T]) -> T:
        answer: Future[T] = Future()

        def errand() -> None:
            if answer.set_running_or_notify_cancel():
                answer.set_result(work())

        self._errands.put(errand)
        return await asyncio.wrap_future(answer)
