"""Users who launch jobs side by side, and whose commands are killed under them."""

import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.chaos.audit import Launch

# Each job draws its own exit code, so only its diary knows the truth.
JOB = """echo start $TAG {id} >>$DIARY; code=$((RANDOM % 2 * (RANDOM % 255 + 1) * MAY_FAIL))
sleep 0.$((RANDOM % 3))$((RANDOM % 10)); echo end $TAG {id} $code >>$DIARY; exit $code"""
STEPS = f"""
[defaults]
command = '''{JOB}'''
env = {{ MAY_FAIL = 1 }}
[[job]]
name = "first"
sweep = {{ n = "1..2" }}
env = {{ MAY_FAIL = 0 }}
[[job]]
after = "first"
[[job]]
"""


class Clients:
    def __init__(self, jobterm, diary, tally, places=((),)):
        """Each launch gets the flags of one of the `places`."""
        self.launches, self.crashes = [], []
        self.running = set()
        self._jobterm, self._diary, self._tally, self._places = jobterm, diary, tally, places
        self._lock = threading.Lock()

    @property
    def acknowledged(self):
        return sum(len(launch.ids) for launch in self.launches)

    def launch(self, jobs, clients, seed):
        """Until that many jobs are acknowledged."""
        with ThreadPoolExecutor(clients) as pool:
            works = [pool.submit(self._work, f"{seed}-{n}", jobs) for n in range(clients)]
        for work in works:
            work.result()

    def _work(self, name, jobs):
        dice = random.Random(name)
        for turn in range(jobs * 10):
            if self.acknowledged >= jobs:
                return
            ids = self._launch_one(dice, f"{name}-{turn}")
            if ids and dice.random() < 0.3:
                # Moving a sequence's last step would rightly make it run first.
                self._meddle(dice, dice.choice(ids[:-1] or ids))

    def _launch_one(self, dice, name):
        kind = dice.choices(["single", "sweep", "locked", "steps"], [4, 3, 1, 2])[0]
        size = {"single": 1, "sweep": dice.randint(2, 12), "locked": 2, "steps": 4}[kind]
        place = self._places[0] if kind == "locked" else dice.choice(self._places)
        tag = f"{kind}-{name}"
        flags = [*place, "--env", f"TAG={tag}", "--env", f"DIARY={self._diary}"]
        if kind == "steps":
            argv = ["launch", self._jobterm.write(f"{tag}.toml", STEPS), *flags]
        else:
            flags += ["--name", tag, "--env", "MAY_FAIL=1", "--sweep", f"n=1..{size}"]
            argv = ["run", *flags, *["--lock", "one"] * (kind == "locked"), "--shell", "--", JOB]
        ids = tuple(map(int, self._call(*argv).split("\n")[:-1]))
        with self._lock:
            self.launches.append(Launch(tag, size, ids))
        return ids

    def _meddle(self, dice, job_id):
        """Commands that rewrite jobs, or read them, and change no outcome."""
        holding = [["hold", job_id], ["release", job_id]]
        for argv in dice.choice([holding, [["move", job_id, "--top"]], [["ls"]]]):
            self._call(*argv)

    def _call(self, *argv):
        with self._jobterm.start(*argv) as client:
            self.running.add(client)
            try:
                out, err = client.communicate(timeout=600)
            except subprocess.TimeoutExpired:
                client.kill()
                out, err = "", "Traceback: none, for it hung"
            self.running.discard(client)
        self._tally["clients killed"] += client.returncode < 0
        if "Traceback" in err:
            self.crashes.append(f"`jobterm {argv[0]}` crashed:\n{err}")
        return out
