"""Putting results where another job will look for them, with no other result lost."""

import os
from collections.abc import Iterable, Sequence
from shlex import quote

from jobterm.backends.project.contents import Entry
from jobterm.backends.project.ownership import Files, Uploads, aside_folder, copy_files, some_of
from jobterm.backends.project.survey import survey
from jobterm.backends.project.upload import TIMEOUT, Uploader
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.job import machine_title


def files_in(transport: Transport, folder: str, names: Iterable[str]) -> Files:
    """List the files at or below these paths of a folder, by their path from it."""
    names = sorted(set(names))
    found = survey(transport, [f"{folder}/{name}" for name in names]).found if names else []
    return {
        os.path.normpath(f"{name}/{below}"): file
        for name, files in zip(names, found, strict=True)
        for below, file in (files or {}).items()
    }


def differing(files: Files, there: Files, *, even_if_newer: bool = False) -> list[str]:
    """Pick the files that a folder lacks, or has in an older version."""
    return [
        name
        for name, file in sorted(files.items())
        if not (old := there.get(name))
        or (
            not old.matches(file.size, file.modified)
            and (even_if_newer or old.modified < file.modified)
        )
    ]


def put_files(
    transport: Transport, source: str, names: Sequence[str], target: str, there: Files, root: str
) -> list[str]:
    """Copy files from this machine to a folder that has the files `there`. Return notes.

    What they replace is first copied to `replaced/` in `root`, jobterm's folder on that machine.
    """
    notes = []
    if displaced := [name for name in names if name in there]:
        copy_files(transport, target, aside := aside_folder(root), displaced)
        where = machine_title(transport.remote)
        notes.append(f"replaced {some_of(displaced)} on {where}; what was there is now in {aside}")
    entries = [Entry.of(name, os.stat(f"{source}/{name}")) for name in names]
    if entries:
        scratch = f"{root}/snapshots/.part-{os.urandom(8).hex()}"
        purpose = "store files"
        checked(transport, f"umask 077; mkdir -p {quote(scratch)} {quote(target)}", purpose)
        if os.path.dirname(target) == f"{root}/projects":
            Uploads(transport, target).add(source, entries)
        Uploader(transport, scratch, 0, lambda done, total: None).send(source, entries, target)
        checked(transport, f"rm -rf {quote(scratch)}", purpose)
    return notes


def link_into_copy(
    transport: Transport, source_dir: str, names: Iterable[str], copy: str, root: str
) -> None:
    """Make files of the persistent folder show in a frozen copy, where no link leads to them."""
    about = f"from={quote(source_dir)} to={quote(copy)} aside={quote(aside_folder(root))}\n"
    calls = "".join(f"show_in_copy {quote(name)} || exit\n" for name in names)
    script = shell_file("deliver", __file__) + about + calls
    checked(transport, script, "link results into the copy", timeout=TIMEOUT)
