"""Run shellcheck on the shell files, and on the scripts that jobterm assembles from them.

A file asks for the check with `# shellcheck shell=` in its first two lines. One that does not must
be in `UNCHECKED`. In an assembled script, only the lines from checked files are reported. There
a file's `disable=SC2154` does not hold, so an input that the script never sets is found.
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobterm.backends.condor import jobfiles as condor_files
from jobterm.backends.condor.dialect import Condor
from jobterm.backends.condor.layout import starter as condor_starter
from jobterm.backends.scheduler import ledger, starter
from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import Rank, ScriptOptions
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.slurm import jobfiles as slurm_files
from jobterm.backends.slurm import wait_job
from jobterm.backends.slurm.dialect import Slurm
from jobterm.backends.slurm.jobfiles import task_script
from jobterm.core.job import Attempt, Job, Place
from jobterm.core.spec import Container, Spec, Warn

ROOT = Path(__file__).parents[1]
# Older than the check. A file leaves this list when it is rewritten, and none joins it.
UNCHECKED = {
    ".ci": "run",
    "backends/condor/sh": "common.sh transfer.sh",
    "backends/hosts/sh": "attempts.sh claims.sh needs.sh probe.sh",
    "backends/script/sh": "become.sh conduct.sh container.sh guard.sh listeners.sh log.sh obey.sh"
    " port.sh processes.sh relay.sh",
    "backends/slurm/sh": "common.sh",
    "backends/transport": "askpass.sh",
    "examples": "container/count-words experiment.sbatch",
    "scripts": "jobterm",
    "tests": "backends/hosts/end_to_end/nvidia-smi backends/script/engine.sh testbed/apptainer"
    " testbed/cluster",
}
_UNSET = 2154
_NEVER_CALLED = (2317, 2329)  # a script takes a whole file, and calls only what it needs of it
_CANNOT_PARSE = (1072, 1073)  # then nothing else is looked at, so these count on any line
ASSEMBLERS = []


def assembles(scripts):
    """Register a function that yields the name and the text of each script to check."""
    ASSEMBLERS.append(scripts)
    return scripts


@assembles
def run_scripts():
    """Yield run scripts that between them hold each part, under each kind of supervision."""
    here = Place(base="/p", source_dir="/p", root="/state", home="/home/me")
    frozen = here._replace(frozen="/state/code/1", frozen_folders=("out",))
    results = {"creates": "out/a.pt", "outputs": ("plots", "*.csv"), "gpus": 1}
    resumed = {"checkpoint": "*.pt", "resume_args": ("{checkpoint}",), "auto_resume": 1}
    limited = {"time": 600, "warn": Warn("USR1", 60), "log": "a.log"}
    direct = ScriptOptions(folder_made=True, timestamps=False, revive=("jobterm",))
    host = ScriptOptions(login=True, watchdog=True, sweep_up=True)
    scheduled = slurm_files.SCRIPT_OPTIONS._replace(env_file="/env", watchdog=True)
    carried = ScriptOptions(term_reaches="everyone", watchdog=True, carried_record="record")
    cases = {
        "plain": ({}, here, direct),
        "frozen": (results | resumed, frozen, direct),
        "started afresh": ({"resume_args": ("--resume",)}, here, direct),
        "on a host": (results | limited, here, host),
        "as a rank": (results, frozen, host._replace(rank=Rank("1", "b", "b"))),
        "on two nodes": (results | limited | {"nodes": 2}, here, scheduled),
        "on one of them": (results, here, scheduled._replace(rank=Rank("1", "b", "b", True))),
        "in a container": (limited | {"container": (Container("image"),)}, frozen, scheduled),
        "packed": (limited, frozen, ScriptOptions(watchdog=True, packed=True, library="/library")),
        "with file transfer": (results | resumed, here, carried),
    }
    for name, (keys, place, options) in cases.items():
        spec, attempts = Spec(command=("train",), **keys), (Attempt(token="token", fresh=True),)
        job = Job(id=7, name="train", run_dir="/run", spec=spec, place=place, attempts=attempts)
        yield f"the run script, {name}", run_script(job, options)


@assembles
def starters():
    """Yield the starter with each set of hooks, after the settings that it reads from a job."""
    job = Job(id=7, spec=Spec(command=("train",)), attempts=(Attempt(token="token"),))
    cases = {
        "with no hooks": (starter.starter_text(), starter.job_script(job, "part")),
        "Slurm's": (*task_script().files.values(), slurm_files.job_script(job, "part")),
        "HTCondor's": (condor_starter(), condor_files.job_script(job, "part", away=False)),
    }
    for name, (text, script) in cases.items():
        yield f"the starter, {name}", text.replace("\n", f"\n{script.splitlines()[2]}\n", 1)


@assembles
def wait_jobs():
    yield "a wait job", wait_job.script("[ -e go ]")


@assembles
def submissions():
    """Yield the protocol with each dialect's functions, and a call that sets its variables."""
    for dialect in (Slurm, Condor):
        start = f"mark=word\n{shell_file('session', ledger.__file__)}{dialect.prelude}"
        call = "begin /batch part 1 0; waits='' throttle=''; offer script"
        yield f"a submission to {dialect.title}", f"{start}{ledger.protocol(dialect, 'a')}{call}\n"


def shell_files(root):
    """Return the text of each shell file by its path, those not yet committed included."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    found = {}
    for name in subprocess.check_output(listing, cwd=root, text=True).split("\0"):
        if (path := root / name).is_file() and not name.startswith("tests/guarantees/format-"):
            with path.open("rb") as file:
                if name.endswith(".sh") or re.match(rb"#!.*\b(ba)?sh\b", file.readline(100)):
                    found[name] = path.read_text()
    return found


def _header(text):
    found = re.match(r"(?:#!.*\n)?(# shellcheck shell=.*)", text)
    return found[1] if found else ""


def _findings(text, *flags):
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        command = ["shellcheck", "--norc", "--format=json", *flags, file.name]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)


def _said(finding):
    return f"SC{finding['code']}: {finding['message']}"


def check_file(name, text):
    return [f"{name}:{each['line']}: {_said(each)}" for each in _findings(text)]


def _with_directives(script, files):
    """Put back the directives that assembling took out. Also return each file's lines in it."""
    restored = {}
    for name, text in files.items():
        lines = text.splitlines(keepends=True)
        code = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
        kept = [line in code or re.match(r"\s*# shellcheck disable", line) for line in lines]
        body = "".join(line if keep else "\n" for line, keep in zip(lines, kept, strict=True))
        restored[name] = body
        script = script.replace(text if text in script else "".join(code), body)
    origins = {}
    for name, body in restored.items():
        for found in re.finditer(re.escape(body), script):
            before = script.count("\n", 0, found.start())
            origins |= {before + n: (name, n) for n in range(1, body.count("\n") + 1)}
    return script, origins


def check_script(title, script, files):
    script, origins = _with_directives(script, files)
    problems = []
    for each in _findings(script, "--shell=sh"):
        name, line = origins.get(each["line"], ("", 0))
        if each["code"] in _CANNOT_PARSE:
            culprit = script.split("\n")[each["line"] - 1]
            problems.append(f"{title}: {_said(each)}\n  {culprit}")
        elif name and each["code"] not in _NEVER_CALLED:
            disabled = each["code"] != _UNSET and f"SC{each['code']}" in _header(files[name])
            if not disabled:
                problems.append(f"{name}:{line}: {_said(each)} (in {title})")
    return problems


def check(files, scripts):
    """Return what is wrong, a line for each."""
    old = {f"{folder}/{name}" for folder, names in UNCHECKED.items() for name in names.split()}
    checked = {name: text for name, text in files.items() if _header(text)}
    problems = [
        f"{name}: begin it with `# shellcheck shell=sh`, and state its inputs"
        for name in sorted(files.keys() - checked.keys() - old)
    ]
    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(check_file, *each) for each in checked.items()]
        results += [pool.submit(check_script, *each, checked) for each in scripts]
    return problems + [problem for each in results for problem in each.result()]


if __name__ == "__main__":
    assembled = [each for scripts in ASSEMBLERS for each in scripts()]
    sys.exit("\n".join(check(shell_files(ROOT), assembled)) or 0)
