"""A full-screen program on a terminal, timed by when a text reaches that terminal."""

import os
import re
import subprocess
import termios
import threading
import time
from contextlib import suppress

import psutil

_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_SIZE = (45, 160)
_CHUNKS_KEPT = 5000


class Terminal:
    def __init__(self, room, *argv):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, _SIZE)
        self._chunks = []  # each with the time of its coming
        self._news = threading.Condition()
        self._since = time.perf_counter()
        self._child = subprocess.Popen(
            list(map(str, argv)),
            env=room.env,
            cwd=room.path,
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            start_new_session=True,
        )
        os.close(slave)
        self.process = psutil.Process(self._child.pid)
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.Error):
            for process in (*self.process.children(recursive=True), self.process):
                with suppress(psutil.Error):
                    process.kill()
        self._child.wait()

    def _read(self):
        with suppress(OSError), open(self._master, "rb", buffering=0) as screen:
            while data := screen.read(1 << 16):
                with self._news:
                    self._chunks.append((time.perf_counter(), data))
                    del self._chunks[:-_CHUNKS_KEPT]
                    self._news.notify()

    def press(self, keys):
        with self._news:
            self._chunks, self._since = [], time.perf_counter()
        os.write(self._master, keys.encode())

    def shows(self, pattern, patience=60):
        """Seconds from the start, or from the last key, until a match was drawn."""
        wanted, read, tail = re.compile(pattern.encode()), 0, b""
        deadline = time.monotonic() + patience
        while True:
            with self._news:
                while read >= len(self._chunks):
                    if not self._news.wait(deadline - time.monotonic()):
                        raise TimeoutError(f"never drawn: {pattern}\n{self.text()[-3000:]}")
                moment, data = self._chunks[read]
            read, tail = read + 1, tail[-4096:] + data
            if wanted.search(_ESCAPE.sub(b"", tail)):
                return moment - self._since

    def text(self):
        return _ESCAPE.sub(b"", b"".join(data for _, data in self._chunks)).decode(errors="replace")

    def cpu_seconds(self):
        """With what it started, such as ssh."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total


def time_to_show(room, pattern, *argv):
    with Terminal(room, *argv) as terminal:
        return terminal.shows(pattern)


def idle_shares(duration, *terminals):
    """The percentage of one core that each uses while no key is pressed."""
    before = [each and each.cpu_seconds() for each in terminals]
    time.sleep(duration)
    pairs = zip(terminals, before, strict=True)
    return [each and (each.cpu_seconds() - start) / duration * 100 for each, start in pairs]
