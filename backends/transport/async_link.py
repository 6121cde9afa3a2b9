"""Sessions on one asyncssh connection."""

import asyncio
import contextlib

from jobterm.backends.transport import failures
from jobterm.backends.transport.async_dial import Connection
from jobterm.backends.transport.async_loop import Caller, asyncssh, loop
from jobterm.backends.transport.base import Result
from jobterm.backends.transport.wire import REMOTE_COMMAND

_BROKEN = Result(255, b"", b"")


class AsyncLink:
    def __init__(self, chain: list[Connection]) -> None:
        self._chain = chain
        self._closed = False

    def is_open(self) -> bool:
        return not self._closed and not any(hop.is_closed() for hop in self._chain)

    def exchange(self, request: bytes, timeout: float) -> Result:
        return Caller().wait(self._exchange(request, timeout))

    def close(self) -> None:
        self._closed = True
        for hop in reversed(self._chain):
            loop().call_soon_threadsafe(hop.abort)

    async def _exchange(self, request: bytes, timeout: float) -> Result:
        async with asyncio.timeout(timeout):
            process = await self._open_session()
            try:
                out, err = await process.communicate(request)
            except (OSError, asyncssh.Error):
                return _BROKEN
            finally:
                with contextlib.suppress(OSError):
                    process.channel.abort()
        return Result(255 if process.exit_status is None else process.exit_status, out, err)

    async def _open_session(self) -> "asyncssh.SSHClientProcess[bytes]":
        try:
            return await self._chain[-1].create_process(
                REMOTE_COMMAND, encoding=None, request_pty=False
            )
        except (OSError, asyncssh.Error):
            raise failures.NotSent(busy=self.is_open()) from None
