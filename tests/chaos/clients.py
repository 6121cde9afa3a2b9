"""Users who launch jobs side by side, and whose commands are killed under them."""

import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.chaos.audit import Launch

# Each job draws its own exit code, so only its diary knows the truth.
JOB = """echo start $TAG {id} >>$DIARY; while [ -e $DIARY.wait ]; do sleep 0.3; done
code=$((RANDOM % 2 * (RANDOM % 255 + 1) * MAY_FAIL))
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
STEPPED = "#!/bin/bash\n#SBATCH --array=0-100:10\n" + JOB.replace("{id}", "_$SLURM_ARRAY_TASK_ID")
# A `thinned` sweep has every other point cancelled. Slurm spells what is left in steps.
_WEIGHTS = {"single": 16, "sweep": 12, "locked": 4, "steps": 8, "thinned": 1, "stepped": 1}
_SIZES = {"single": 1, "locked": 2, "steps": 4, "thinned": 23, "stepped": 11}


class Clients:
    def __init__(self, jobterm, diary, tally, places=((),), without=()):
        """Each launch gets the flags of one of the `places`. Locks and scripts get the first."""
        self._kinds = [kind for kind in _WEIGHTS if kind != "stepped" or "slurm" in places[0]]
        self._kinds = [kind for kind in self._kinds if kind not in without]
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

    def launch_a_backlog(self):
        """A sequence in every place, the last one overfilled, and each kind that is rare."""
        wanted = [("steps", place) for place in self._places]
        wanted += [("sweep", self._places[-1]), ("thinned", self._places[0])]
        wanted += [("stepped", self._places[0])] * ("stepped" in self._kinds)
        for number, (kind, place) in enumerate(wanted):
            self._launch(kind, f"{kind}-last-{number}", _SIZES.get(kind, 12), place)

    def _launch_one(self, dice, name):
        [kind] = dice.choices(self._kinds, [_WEIGHTS[kind] for kind in self._kinds])
        size = _SIZES.get(kind) or dice.randint(2, 12)
        place = self._places[0] if kind in ("locked", "stepped") else dice.choice(self._places)
        return self._launch(kind, f"{kind}-{name}", size, place)

    def _launch(self, kind, tag, size, place):
        """Returns the ids that are to run."""
        flags = [*place, "--env", f"TAG={tag}", "--env", f"DIARY={self._diary}"]
        flags += ["--hold"] * (kind in ("thinned", "stepped"))
        if kind == "steps":
            argv = ["launch", self._jobterm.write(f"{tag}.toml", STEPS), *flags]
        elif kind == "stepped":
            script = self._jobterm.write(f"{tag}.sh", STEPPED)
            argv = ["launch", script, *flags, "--name", tag, "--env", "MAY_FAIL=1"]
        else:
            flags += ["--name", tag, "--env", "MAY_FAIL=1", "--sweep", f"n=1..{size}"]
            argv = ["run", *flags, *["--lock", "one"] * (kind == "locked"), "--shell", "--", JOB]
        launch = Launch(tag, size, tuple(map(int, self._call(*argv)[0].split("\n")[:-1])))
        if "--hold" in flags and len(launch.ids) == size:
            launch = self._thin(launch, launch.ids[1::2] if kind == "thinned" else launch.ids[-1:])
        self._tally["stepped arrays"] += kind == "stepped" and bool(launch.ids)
        with self._lock:
            self.launches.append(launch)
        return [each for each in launch.ids if each not in launch.maybe_cancelled]

    def _thin(self, launch, unwanted):
        """Cancel some of its held jobs, and release the others."""
        _, code = self._call("cancel", *unwanted)
        self._call("release", *(each for each in launch.ids if each not in unwanted))
        self._tally["partial cancels"] += code == 0
        return launch._replace(cancelled=() if code else unwanted, maybe_cancelled=unwanted)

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
        return out, client.returncode
