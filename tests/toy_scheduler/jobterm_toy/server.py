"""The scheduler: `python -m jobterm_toy.server CPUS GPUS` serves these at $TOY_SOCKET.

toy submit [KEY=VALUE...] -- COMMAND...   prints its id. Keys: name, cpus, gpus, lock, log, state
toy list                                  prints the time and every job, as JSON
toy free                                  prints the free and total GPUs, then the same of CPUs
toy find NAME                             prints the id of the job with that name, if any
toy set ID KEY=VALUE...                   changes a waiting job
toy signal ID NAME
toy cancel|hold|release|pause|unpause ID
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from socketserver import StreamRequestHandler, UnixStreamServer

WAITING, ACTIVE = ("queued", "held"), ("running", "paused")


@dataclass
class Entry:
    id: int
    command: list[str]
    cwd: str
    log: str
    submitted: float
    name: str = ""
    cpus: int = 1
    gpus: int = 0
    lock: str = ""
    state: str = "queued"
    devices: tuple[int, ...] = ()
    pid: int = 0
    cancelled: bool = False
    started: float | None = None
    ended: float | None = None
    exit_code: int | None = None


class Request(StreamRequestHandler):
    def handle(self):
        cwd, *words = os.fsdecode(self.rfile.read()).split("\0")
        with self.server.lock:
            self.wfile.write(os.fsencode(self.server.answer(cwd, *words)))


class Server(UnixStreamServer):
    request_queue_size = 128

    def __init__(self, path, cpus, gpus):
        super().__init__(path, Request)
        self.cpus, self.gpus, self.entries, self.lock = cpus, gpus, {}, threading.RLock()

    def answer(self, cwd, verb, *words):
        try:
            if verb == "list":
                jobs = [vars(entry) for entry in self.entries.values()]
                return "+" + json.dumps({"now": time.time(), "jobs": jobs})
            if verb == "free":
                busy = [each for each in self.entries.values() if each.state in ACTIVE]
                gpus, cpus = sum(each.gpus for each in busy), sum(each.cpus for each in busy)
                return f"+{self.gpus - gpus} {self.gpus} {self.cpus - cpus} {self.cpus}\n"
            if verb == "find":
                return "+" + "".join(i for i, e in self.entries.items() if e.name == words[0])
            said = self.submit(cwd, words) if verb == "submit" else self.act(verb, *words)
        except ValueError as refusal:
            return f"-{refusal}\n"
        self.schedule()
        return f"+{said or ''}"

    def submit(self, cwd, words):
        number, cut = len(self.entries) + 1, words.index("--")
        entry = Entry(number, words[cut + 1 :], cwd, f"{cwd}/toy-{number}.out", time.time())
        self.change(entry, words[:cut])
        self.entries[str(number)] = entry
        return f"{number}\n"

    def change(self, entry, words):
        values = dict(word.split("=", 1) for word in words)
        for key, most in (("cpus", self.cpus), ("gpus", self.gpus)):
            values[key] = int(values.get(key, getattr(entry, key)))
            if values[key] > most:
                raise ValueError(f"there are only {most} {key}")
        vars(entry).update(values)

    def act(self, verb, number, *words):
        if not (entry := self.entries.get(number)):
            raise ValueError(f"there is no job {number}")
        match verb, entry.state in WAITING, entry.state in ACTIVE:
            case "set", True, _:
                self.change(entry, words)
            case "hold" | "release", True, _:
                entry.state = "held" if verb == "hold" else "queued"
            case "cancel", True, _:
                entry.state, entry.ended = "cancelled", time.time()
            case "cancel", _, True:
                entry.cancelled = True
                self.stop(entry)
            case "cancel", _, _:
                pass
            case "signal", _, True:
                _kill(entry.pid, words[0])
            case "pause" | "unpause", _, True:
                _kill(-entry.pid, "STOP" if verb == "pause" else "CONT")
                entry.state = "paused" if verb == "pause" else "running"
            case _:
                raise ValueError(f"cannot {verb} a job that is {entry.state}")

    def schedule(self):
        """Start each queued job that fits, the oldest first."""
        for entry in [each for each in self.entries.values() if each.state == "queued"]:
            busy = [each for each in self.entries.values() if each.state in ACTIVE]
            free = [n for n in range(self.gpus) if all(n not in each.devices for each in busy)]
            fits = entry.gpus <= len(free) and sum(e.cpus for e in [entry, *busy]) <= self.cpus
            if fits and not any(entry.lock and entry.lock == each.lock for each in busy):
                entry.devices = tuple(free[: entry.gpus])
                entry.state, entry.started = "running", time.time()
                self.start(entry)

    def start(self, entry):
        devices = ",".join(map(str, entry.devices))
        process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" </dev/null >>"$0" 2>&1', entry.log, *entry.command],
            cwd=entry.cwd,
            env=os.environ | {"TOY_JOB_ID": str(entry.id), "CUDA_VISIBLE_DEVICES": devices},
            start_new_session=True,
        )
        entry.pid = process.pid

        def wait():
            code = process.wait()
            _kill(-process.pid, "KILL")
            self.end(entry, "failed" if code else "done", code if code >= 0 else 128 - code)

        threading.Thread(target=wait, daemon=True).start()

    def stop(self, entry):
        _kill(entry.pid, "TERM")
        _kill(-entry.pid, "CONT")

    def end(self, entry, state, exit_code):
        with self.lock:
            entry.state, entry.exit_code = (
                ("cancelled", None) if entry.cancelled else (state, exit_code)
            )
            entry.ended = time.time()
            self.schedule()


def _kill(pid, name):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.Signals[f"SIG{name}"])


if __name__ == "__main__":
    Server(os.environ["TOY_SOCKET"], *map(int, sys.argv[1:])).serve_forever()
