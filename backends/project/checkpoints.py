"""Taking a job's newest checkpoint to the machine where it goes on, by way of this one."""

import os
from shlex import quote
from tempfile import TemporaryDirectory

from jobterm.backends.project.deliver import differing, files_in, put_files
from jobterm.backends.project.ownership import Files
from jobterm.backends.project.pull import Plan
from jobterm.backends.project.survey import survey
from jobterm.backends.script.resuming import print_newest_checkpoint
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Job
from jobterm.core.resolve import is_inside, work_dir


def newest_checkpoint(transport: Transport, job: Job) -> str:
    """Find the path that the job's next attempt would resume from, as it would be told it."""
    return os.fsdecode(checked(transport, print_newest_checkpoint(job), "look for a checkpoint"))


def checkpoint_state(transport: Transport, job: Job) -> Files:
    """List the files of the newest checkpoint, which differ while it is being written."""
    found = newest_checkpoint(transport, job)
    folder, name = os.path.split(absolute(job, found))
    return files_in(transport, folder, [name]) if found else {}


def absolute(job: Job, path: str) -> str:
    return os.path.normpath(os.path.join(work_dir(job), path))


def carry_checkpoint(source: Transport, old: Job, target: Transport, new: Job, scratch: str) -> str:
    """Copy the newest checkpoint to where the `new` job will look, and return its name, if any."""
    if not (found := newest_checkpoint(source, old)):
        return ""
    folder, name = os.path.split(absolute(old, found))
    there = os.path.dirname(wanted := absolute(new, _counterpart(found, old, new)))
    files, present = files_in(source, folder, [name]), files_in(target, there, [name])
    if names := differing(files, present, even_if_newer=True):
        os.makedirs(scratch, exist_ok=True)
        with TemporaryDirectory(prefix="checkpoint-", dir=scratch) as passage:
            plan = Plan(survey(source, []).clock_ahead)
            for each in names:
                plan.add(f"{folder}/{each}", passage, each, files[each])
            if problems := plan.fetch(source, None).left_out:
                raise ActionFailed(f"the checkpoint of job {old.id} did not come: {problems[0]}")
            put_files(target, passage, names, there, present, new.place.root)
    if absolute(new, newest_checkpoint(target, new)) != wanted:  # another run left a later one
        checked(target, f"touch -c {quote(wanted)}", "store the checkpoint")
    return name


def _counterpart(path: str, old: Job, new: Job) -> str:
    """Translate a path between two machines' folders. A relative one means the same on both."""
    pairs = [(old.run_dir, new.run_dir)]
    if old.spec.checkpoint.startswith("~"):
        pairs.append((old.place.home, new.place.home))
    elif "{source_dir}" in old.spec.checkpoint:
        pairs.append((old.place.source_dir, new.place.source_dir))
    return next((now + path[len(was) :] for was, now in pairs if is_inside(path, was)), path)
