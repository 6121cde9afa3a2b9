"""jobterm, pueue and task-spooler behind one face: a queue with one slot, in a room of its own."""

import json
import os
import shlex
import time
from contextlib import suppress

import psutil

from benchmarks.lab import PROGRAMS, until
from benchmarks.tools import RELEASE


class Queue:
    """A kind of queue supplies `add(*argv)`."""

    def __init__(self, lab):
        self.room = lab.room()
        self._gate = self.room.path / "gate"
        self._end = self.room.path / "end"
        os.mkfifo(self._gate)

    def add_many(self, count, *argv):
        for _ in range(count):
            self.add(*argv)

    def block(self):
        """Fill the slot, so that what is added next waits."""
        self.add("sh", "-c", ': >blocked; read line <"$0"', self._gate)
        until((self.room.path / "blocked").exists, "the first job starts")
        (self.room.path / "blocked").unlink()

    def drain(self, behind=0):
        """Free the slot, and time all that waits. `behind` long jobs are first queued after it."""
        self.add("touch", self._end)
        if behind:
            self.add_many(behind, "sleep", "600")
        time.sleep(1)
        began = time.time()
        self._gate.write_text("go\n")
        until(self._end.exists, "the last job runs", patience=600, nap=0.1)
        ended = self._end.stat().st_mtime
        self._end.unlink()
        return ended - began

    def servers(self):
        """The processes that serve the queue, without its jobs."""
        found = []
        for process in self.room.processes():
            with suppress(psutil.Error):
                if self.server_word in " ".join(process.cmdline()[:1] + process.cmdline()[-3:]):
                    found.append(process)
        return found

    def memory(self):
        return sum(process.memory_info().rss for process in self.servers())


class Jobterm(Queue):
    name = "jobterm"
    server_word = "-m jobterm.runner"

    def __init__(self, lab, slots=1, config=""):
        self.program = self.installed(lab.tools)
        self._python = self.program.with_name("python")
        super().__init__(lab)
        self.state, settings = self.room.path / "state", self.room.path / "config.toml"
        settings.write_text(f"[local]\ncpus = {slots}\n{config}\n")
        self.room.env |= {"JOBTERM_HOME": str(self.state), "JOBTERM_CONFIG": str(settings)}

    def installed(self, tools):
        return tools.jobterm

    def __call__(self, *args):
        return self.room.run(self.program, *args)

    def add(self, *argv):
        self("run", "--", *argv)

    def add_many(self, count, *argv):
        self("run", "--sweep", f"point=1..{count}", "--", *argv)

    def list(self):
        return self("ls", "--all")

    def list_json(self):
        return self("ls", "--all", "--json")

    def jobs(self, *args):
        return json.loads(self("ls", "--json", *args))

    def seed(self, count, state):
        """Jobs as if launched one by one and in sweeps, without the wait."""
        self.room.run(self._python, PROGRAMS / "seed.py", count, state)
        os.sync()

    def runner(self):
        """Without the shell that restarts it."""
        [runner] = (each for each in self.servers() if "python" in each.exe())
        return runner


class Released(Jobterm):
    name = RELEASE
    server_word = "-m jobterm.actions.runner"

    def installed(self, tools):
        return tools.released


class Pueue(Queue):
    name = "pueue"
    server_word = "pueued"

    def __init__(self, lab):
        self.program = lab.tools.pueue
        super().__init__(lab)
        home, socket = self.room.path, self.room.path / "pueue.socket"
        places = {"pueue_directory": home, "runtime_directory": home, "unix_socket_path": socket}
        (home / "pueue.yml").write_text(json.dumps({"shared": places}, default=str))
        self.room.env["PUEUE_CONFIG_PATH"] = str(home / "pueue.yml")
        self.room.run("sh", "-c", '"$0" >daemon.log 2>&1 &', self.program.with_name("pueued"))
        until(socket.exists, "pueued listens")

    def add(self, *argv):
        self.room.run(self.program, "add", "--", shlex.join(map(str, argv)))

    def list(self):
        return self.room.run(self.program, "status")

    def list_json(self):
        return self.room.run(self.program, "status", "--json")


class TaskSpooler(Queue):
    name = "task-spooler"

    def __init__(self, lab):
        self.program = lab.tools.task_spooler
        super().__init__(lab)
        self.room.env["TS_SOCKET"] = str(self.room.path / "tsp.socket")

    def add(self, *argv):
        self.room.run(self.program, *argv)
