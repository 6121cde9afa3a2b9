"""What each command may import, since imports are most of the time that it takes."""

import re
import subprocess
import sys

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on, until

TRACED = {"PYTHONPROFILEIMPORTTIME": "1"}
# These and what they import themselves, which differs between Python's versions.
BARE = "collections.abc gc runpy importlib typing re"
READING = f"{BARE} argparse bisect contextlib errno fcntl fnmatch heapq json math shlex signal"
READING += " resource tomli zlib"
WRITING = f"{READING} tomli_w"
DRIVER = "ctypes"

# In the order in which they are run. Job 1 runs, 2 has failed, and 3 and 4 wait for 1.
COMMANDS = {
    "--version": BARE,
    "--help": BARE,
    "run --hold -- true": f"{WRITING} {DRIVER}",
    "launch queue.toml --hold": f"{WRITING} {DRIVER} hashlib",
    "ls": READING,
    "ls --all --json": READING,
    "show 1": READING,
    "logs 1": READING,
    "results 1": f"{READING} csv array dataclasses",
    "tag keep 1": WRITING,
    "export 1": f"{WRITING} tomlkit",
    "gpus": f"{READING} {DRIVER}",
    "move 4 --top": WRITING,
    "edit 4 --name other": f"{WRITING} {DRIVER}",
    "hold 4": WRITING,
    "release 4": WRITING,
    "pause 1": WRITING,
    "unpause 1": WRITING,
    "cancel 3": WRITING,
    "resume 2": f"{WRITING} {DRIVER}",
    "wait 2": READING,
}
# No command on this machine's own jobs needs these.
ELSEWHERE = re.compile(
    r"jobterm\.(tui|themes|actions\.(demo|debug)|runner\.sites\.poll"
    r"|backends\.(slurm|condor|hosts"
    r"|transport\.(ssh|routes|async\w+)|project\.upload))\b"
)
RUNNERS_OWN = re.compile(r"jobterm\.(runner\.(dispatch|main)|backends\.script\.build)\b")


def imported(trace):
    return set(re.findall(r"import time: +\d+ \| +\d+ \| +([\w.]+)", trace))


def closure(jobterm, libraries):
    code = f"import {', '.join(libraries.split())}"
    if "argparse" in libraries:  # it imports more when it is first used
        formatter = "lambda prog: argparse.HelpFormatter(prog, width=80)"
        code += f"; argparse.ArgumentParser(formatter_class={formatter})"
        code += "\nclass Record(typing.NamedTuple): field: int"  # and so does typing, from 3.14
    done = subprocess.run(
        [sys.executable, "-c", code], env=jobterm.env | TRACED, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return imported(done.stderr)


def unexpected(modules, allowed, *unwanted):
    assert "jobterm" in modules
    own = {name for name in modules if name.partition(".")[0] == "jobterm"}
    refused = {name for name in own if any(pattern.match(name) for pattern in unwanted)}
    return sorted(refused | (modules - own - allowed))


@pytest.fixture
def busy(jobterm):
    jobterm.sh(f"echo 'Epoch 1/2 loss=0.5'; {blocked_on('never')}")
    jobterm.sh("exit 1")
    jobterm("run", "--after", "1", "--sweep", "n=1,2", "--", "echo", "{n}")
    jobterm.write("queue.toml", '[[job]]\ncommand = "true"')
    jobterm.reaches(2)
    until(lambda: jobterm.job(1)["progress"] is not None)
    return jobterm


def test_commands_import_only_what_is_listed(busy):
    allowed = {libraries: closure(busy, libraries) for libraries in set(COMMANDS.values())}
    extra = {}
    for command, libraries in COMMANDS.items():
        done = busy(*command.split(), env=TRACED, code=int(command.startswith("wait")))
        if found := unexpected(imported(done.stderr), allowed[libraries], ELSEWHERE, RUNNERS_OWN):
            extra[command] = found
    assert extra == {}


def test_the_runner_imports_no_more_than_it_takes_to_start_a_job(jobterm):
    jobterm("run", "--wait", "--", "true", env=TRACED)
    [log] = jobterm.home.glob("machines/*/runner.log")
    allowed = closure(jobterm, f"{WRITING} {DRIVER} select subprocess")
    assert unexpected(imported(log.read_text()), allowed, ELSEWHERE) == []


def test_the_first_frame_waits_for_no_connection_dialog_or_plot(jobterm):
    with Terminal(jobterm, env=TRACED) as terminal:
        terminal.shows("History")
        before = imported(terminal.text.partition("History")[0])
    later = re.compile(
        r"jobterm\.(tui\.(screens\.dialogs|actions\.\w+)|actions\.launch|backends\.(slurm|condor))\b"
    )
    heavy = {"asyncssh", "plotille", "psutil", "pynvml", "pyperclip", "markdown_it", "tomli_w"}
    assert "textual.app" in before
    assert sorted(filter(later.match, before)) == []
    assert heavy & (before - closure(jobterm, "textual.app")) == set()
