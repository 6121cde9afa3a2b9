"""A command on a terminal of its own, as a user has it."""

import fcntl
import os
import select
import struct
import termios
from contextlib import suppress

from tests.harness import until


class Terminal:
    def __init__(self, jobterm, *args, env=None):
        self._keyboard, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
        self.process = jobterm.start(
            *args,
            env={"TERM": "xterm-256color", **(env or {})},
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    @property
    def text(self):
        """All that it has printed."""
        with suppress(OSError):
            while self._keyboard is not None and select.select([self._keyboard], [], [], 0)[0]:
                if not (data := os.read(self._keyboard, 1 << 16)):
                    break
                self._seen += data
        return self._seen.decode(errors="replace")

    def shows(self, text):
        until(lambda: text in self.text, lambda: f"{text} in {self.text[-3000:]}")

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def answer(self, prompt, line):
        self.shows(prompt)
        self.type(f"{line}\n")

    def exit_code(self):
        until(lambda: [self.text] and self.process.poll() is not None, lambda: self.text[-3000:])
        return self.process.returncode

    def is_restored(self):
        """Whether it echoes again, and has left the alternate screen."""
        echoes = termios.tcgetattr(self._keyboard)[3] & termios.ECHO
        return echoes and self.text.rfind("\x1b[?1049l") > self.text.rfind("\x1b[?1049h")

    def hang_up(self):
        if self._keyboard is not None:
            os.close(self._keyboard)
            self._keyboard = None
