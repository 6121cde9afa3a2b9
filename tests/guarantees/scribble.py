"""A job that writes where it is told, and keeps a journal of what it wrote and destroyed.

Usage: scribble.py JOURNAL OUTPUTS HOW:PATH ... OUTPUTS are the job's, with commas between them.
HOW is `write`, `rename`, `remake` (its folder) or `crash`, which ends a first attempt.
"""

import json
import os
import shutil
import signal
import sys
from fnmatch import fnmatch
from pathlib import Path

journal, outputs, *steps = sys.argv[1:]
attempt = os.environ["JOBTERM_ATTEMPT"]
# Where HTCondor transfers files, {source_dir} is in its scratch folder.
project = next(Path(journal).parent.glob("root/projects/*"), Path(os.environ["JOBTERM_SOURCE_DIR"]))


def note(event, file):
    with open(journal, "a") as lines:
        print(json.dumps([event, file.read_text().strip(), str(file.resolve())]), file=lines)


def is_declared(path):
    names = (str(each) for each in (path, *path.parents))
    pairs = ((name, glob) for name in names for glob in outputs.split(","))
    return any(fnmatch(name, glob) and name.count("/") == glob.count("/") for name, glob in pairs)


for number, step in enumerate(steps):
    how, _, name = step.partition(":")
    if how == "crash":
        if attempt == "1":
            os.kill(os.getpid(), signal.SIGKILL)
        continue
    path = Path(name)
    if how == "remake" and path.parent.is_symlink():
        path.parent.unlink()
    elif how == "remake" and path.parent.is_dir():
        for file in path.parent.rglob("*"):
            if file.is_file() and not file.is_symlink():
                note("destroyed", file)
        shutil.rmtree(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file() and not (how == "rename" and path.is_symlink()):
        note("destroyed", path)
    # A declared output is the project's file: writing it replaces that, as it would if not frozen.
    lasting = project / path
    if is_declared(path) and lasting.is_file():
        note("destroyed", lasting)
    written = Path(f"{path}.part") if how == "rename" else path
    # All are of one size, so that size and time alone cannot tell them apart.
    written.write_text(f"result {os.environ['JOBTERM_ID']:0>3}.{attempt:0>2}.{number}\n")
    if how == "rename":
        written.replace(path)
    note("wrote", path)
