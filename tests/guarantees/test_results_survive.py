"""No result is lost without consent, whatever the order of launches, pulls, resumes and cleans.

Each seed is one random walk through the real commands. Every write has a content of its own, a
version, and after each step every version must still be in some file on some machine. A version is
given up only by a job or the user overwriting it, or by `clean --force`. A job that writes one of
its `outputs` overwrites the project's file of that name.

RESULT_SEEDS=100-140 takes other walks.
"""

import json
import os
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.backends.project.helpers import commit_all, git, write

pytestmark = pytest.mark.slow

FILES = [
    *("out/a.txt", "out/deep/b.txt", "ckpt/last.pt", "best.pt", "model.bin", "notes.txt"),
    *("results/table.csv", "settings.txt", "{run_dir}/saved.txt"),
]
TRACKED = ["results/table.csv", "settings.txt"]
OUTPUTS = ["out", "ckpt", "results", "model.bin", "*.pt", "ckpt/*.pt", "results/table.csv"]
INPUTS = {"ckpt": "ckpt/last.pt", "out": "out/a.txt", "model.bin": "model.bin"}  # and a file in it
HERE = ("--snapshot",)
HOST = ("--remote", "cluster", "--backend", "direct")
SLURM = ("--remote", "cluster", "--backend", "slurm")
TRANSFER = ("--remote", "cluster", "--backend", "condor", "--condor", "should_transfer_files=YES")


def seeds(usual):
    first, _, last = os.environ.get("RESULT_SEEDS", usual).partition("-")
    return range(int(first), int(last or first) + 1)


class Walk:
    def __init__(self, jobterm, seed, sites, cluster=None, remote_folder=""):
        self.jobterm, self.project, self.cluster = jobterm, jobterm.project, cluster
        self.random, self.sites = random.Random(seed), sites
        self.folders = {"": str(jobterm.project.parent)}
        if cluster:
            self.folders["cluster"] = remote_folder
            cluster.run(f"mkdir {remote_folder}")
            jobterm.use_cluster(cluster.ssh_config, poll=0.2, more=f'root = "{remote_folder}/root"')
        self.history, self.jobs = [], {}
        self.owed = set()  # the versions that must exist
        # By machine and path: the version, and whether it was "made", "pulled" or "put" there.
        self.files = {}
        # Some projects ignore their results, and the others have them copied along with the code.
        ignored = self.random.choice(["", "out/\nckpt/\n*.pt\n*.bin\n"])
        write(self.project, dict.fromkeys(TRACKED, "on main\n") | {".gitignore": ignored})
        shutil.copy(Path(__file__).with_name("scribble.py"), self.project)
        commit_all(self.project)
        git(self.project, "branch", "-M", "main")
        git(self.project, "checkout", "-qb", "other")
        write(self.project, dict.fromkeys(TRACKED, "on other\n"))
        commit_all(self.project)

    def take(self, steps):
        moves = {self.launch: 7, self.pull: 4, self.resume: 3, self.clean: 3}
        moves |= {self.edit: 1, self.switch_branch: 2, self.delete_result: 1}
        for _ in range(steps):
            [move] = self.random.choices(list(moves), moves.values())
            (move if self.jobs else self.launch)()
        for machine in self.folders:
            self.command("clean", *everything_on(machine), "--yes")
        self.check()
        # Keeping everything for ever would pass all of the above.
        for machine in self.folders:
            self.command("clean", *everything_on(machine), "--yes", "--force")
        self.check(consent=is_jobterms)
        assert not [place for place in self.files if is_jobterms(place)], self.story()

    def some(self, choices, most):
        return self.random.sample(choices, self.random.randint(0, most))

    def launch(self):
        site = self.random.choice(self.sites)
        outputs = self.some(OUTPUTS, 4)
        inputs = [name for name in self.some(list(INPUTS), 3) if name not in outputs]
        for name in inputs:
            if not (self.project / INPUTS[name]).exists():
                self.history.append(f"download {INPUTS[name]}")
                write(self.project, {INPUTS[name]: "a starting point\n"})
        steps = []
        for name in self.random.sample(FILES, self.random.randint(3, 6)):
            may_remake = name.startswith(("out/", "ckpt/"))
            steps.append(
                f"{self.random.choice(['write', 'rename', *['remake'] * may_remake])}:{name}"
            )
        if self.random.random() < 0.5:
            steps.insert(self.random.randint(1, len(steps)), "crash")
        flags = [word for name in outputs for word in ("--outputs", name)]
        flags += [word for name in inputs for word in ("--inputs", name)]
        journal = self.folders["" if site == HERE else "cluster"] + "/journal"
        program = ["python3", "scribble.py", journal, ",".join(outputs), *steps]
        job = int(self.command("run", *site, *flags, "--", *program).stdout)
        self.command("wait", job, code=int("crash" in steps))
        self.jobs[job] = "failed" if "crash" in steps else "done"
        assert self.check(arrivals=lambda _: "put"), f"the job wrote nothing\n{self.story()}"

    def resume(self):
        if not (failed := [job for job, state in self.jobs.items() if state == "failed"]):
            return self.launch()
        job = self.random.choice(failed)
        self.command("resume", job, self.random.choice(["--new-code", "--same-code"]))
        self.command("wait", job)
        self.jobs[job] = "done"
        # A new copy gets the project's files, and what the job had made in the old one.
        in_project = {v for place, (v, _) in self.files.items() if self.is_in_project(place)}
        return self.check(arrivals=lambda version: "put" if version in in_project else "made")

    def pull(self):
        job = self.random.choice(list(self.jobs))
        self.command("pull", job, *self.random.choice([[], ["--all"]]), code=None)
        self.check(arrivals=lambda _: "pulled")

    def clean(self):
        force = self.random.random() < 0.2
        one = [self.random.choice(list(self.jobs))]
        which = self.random.choice([one, *map(everything_on, self.folders)])
        self.command("clean", *which, "--yes", *["--force"] * force)
        self.check(consent=lambda place: force and is_jobterms(place))
        self.jobs = {job["id"]: job["state"] for job in self.jobterm.jobs()}

    def edit(self):
        name = self.random.choice(["model.py", *TRACKED, *INPUTS.values()])
        self.history.append(f"edit {name}")
        write(self.project, {name: f"# edit {len(self.history)}\n"})
        self.check(consent=self.is_in_project)

    def switch_branch(self):
        branch = self.random.choice(["main", "other"])
        self.history.append(f"git checkout --force {branch}")
        git(self.project, "checkout", "--force", branch)
        self.check(consent=self.is_in_project)

    def delete_result(self):
        """What was pulled is no longer in two places."""
        if paths := sorted(place[1] for place in self.files if self.is_in_project(place)):
            os.unlink(path := self.random.choice(paths))
            self.history.append(f"rm {path}")
            self.check(consent=self.is_in_project)

    def command(self, *args, code=0):
        self.history.append(shlex.join(["jobterm", *map(str, args)]))
        done = self.jobterm(*args, code=None)
        self.history += [f"    {line}" for line in done.stderr.splitlines()]
        assert done.returncode in ((0, 1) if code is None else (code,)), self.story()
        return done

    def is_in_project(self, place):
        return not place[0] and Path(place[1]).is_relative_to(self.project)

    def look(self):
        """The version in each file, and what jobs have done since the last look."""
        found, events = {}, []
        for machine, folder in self.folders.items():
            script = f"""cd {shlex.quote(folder)}; touch journal; cat journal; : >journal
                grep -rIx --exclude-dir=.git 'result [0-9.]*' "$PWD"; :"""
            out = self.cluster.run(script) if machine else shell(script)
            for line in out.splitlines():
                if line.startswith("["):
                    event, version, path = json.loads(line)
                    events.append((event, version, (machine, path)))
                else:
                    path, _, version = line.rpartition(":")
                    found[machine, path] = version
        return found, events

    def check(self, arrivals=lambda _: "made", consent=lambda place: False):
        """Hold the last step to the rule. Returns what jobs did in it.

        `arrivals` tells how a version came to a new place, if no job wrote it there, and `consent`
        in which places the user agreed to lose it.
        """
        before, (found, events) = self.files, self.look()
        known, given_up = dict(before), set()
        for event, version, place in events:
            if event == "wrote":
                known[place] = (version, "made")
                if not place[1].startswith(self.folders[place[0]]):
                    # From HTCondor's scratch folder, it goes home over its own first attempt's.
                    job, _, step = version.split(".")
                    self.owed.discard(f"{job}.01.{step}")
                self.owed.add(version)
                continue
            given_up.add(version)
            held, origin = known.get(place, ("", ""))
            if (origin if held == version else arrivals(version)) == "made":
                self.owed.discard(version)  # superseded, and so is any copy of it
        self.files = {
            place: known[place] if known.get(place, [""])[0] == v else (v, arrivals(v))
            for place, v in found.items()
        }
        given_up |= {v for at, (v, _) in before.items() if consent(at) and found.get(at) != v}
        # A copy that jobterm made for a launch does not outlive its original.
        self.owed -= given_up - {v for v, origin in self.files.values() if origin != "put"}
        lost = [
            f"{version} is gone. It was in {[at for at in known if known[at][0] == version]}"
            for version in sorted(self.owed - set(found.values()))
        ]
        assert not lost, "\n".join([self.story(), *lost])
        return events

    def story(self):
        return "\n".join(self.history)


def everything_on(machine):
    return ["--older-than", "0s", *(["--remote", machine] if machine else [])]


def is_jobterms(place):
    """Whether it is in a copy of the code or a run folder, which `clean` may delete."""
    return not {"snapshots", "runs"}.isdisjoint(Path(place[1]).parts)


def shell(script):
    return subprocess.run(script, shell=True, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("seed", seeds("1-2"))
def test_results_survive_on_this_machine(jobterm, seed):
    Walk(jobterm, seed, [HERE]).take(25)


@pytest.mark.parametrize("seed", seeds("3"))
def test_results_survive_between_here_and_a_host(jobterm, cluster, remote_folder, seed):
    Walk(jobterm, seed, [HERE, HOST, HOST, HOST, HOST], cluster, remote_folder).take(25)


@pytest.mark.parametrize("seed", seeds("5"))
def test_results_survive_on_a_cluster(jobterm, cluster, remote_folder, seed):
    Walk(jobterm, seed, [SLURM, TRANSFER], cluster, remote_folder).take(10)
