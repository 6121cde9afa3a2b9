"""A real tmux, on a socket of one test's own."""

import subprocess
import uuid

from tests.harness import until


class Tmux:
    def __init__(self, jobterm):
        self._argv = ["tmux", "-u", "-f", "/dev/null", "-L", f"jobterm-{uuid.uuid4().hex[:8]}"]
        self._jobterm = jobterm

    def __call__(self, *args, check=True):
        env = self._jobterm.env | {"LANG": "C.UTF-8", "COLUMNS": "80"}
        place = {"env": env, "cwd": self._jobterm.project}
        done = subprocess.run([*self._argv, *args], capture_output=True, text=True, **place)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def screen(self):
        return self("capture-pane", "-p")

    def sees(self, *texts):
        until(lambda: all(map(self.screen().__contains__, texts)), self.screen)

    def start(self, command="jobterm", size=(120, 30)):
        script = f"{command}; echo left with $?; sleep 600"
        self("new-session", "-d", f"-x{size[0]}", f"-y{size[1]}", script)

    def point(self, text, button=0):
        """Presses a mouse button over the text, as a terminal reports it."""
        self.sees(text)
        lines = enumerate(self.screen().splitlines(), 1)
        y, x = next((y, line.index(text) + 1) for y, line in lines if text in line)
        self("send-keys", "-l", f"\x1b[<{button};{x};{y}M\x1b[<{button};{x};{y}m")
