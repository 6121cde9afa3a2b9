"""Keeping each batch's record in its folder at the site, and telling who steers the batch.

It needs no scheduler, so it serves plain hosts too. Each call is one round trip.
"""

import os
import zlib
from collections.abc import Iterable, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.core.config import RemoteSettings, SiteSettings
from jobterm.core.job import Job
from jobterm.core.text import one_line

_USUAL_ROOT = '"$HOME"' + RemoteSettings().root.removeprefix("~")
_TIMEOUT = 300


class Entry(NamedTuple):
    """What to tell and ask of one batch."""

    batch_id: int
    folder: str
    adoptions: int
    line: str = ""  # to add to its record
    live: bool = True
    read: Sequence[int] = (0, 0)  # as `Adopter.read` last was


class Adopter(NamedTuple):
    name: str
    news: str  # the lines that it has added to the record
    read: tuple[int, int]  # which adoption that is, and how many bytes of its record were read


class Record(NamedTuple):
    folder: str
    adoptions: int
    text: str


def exchange(transport: Transport, entries: Sequence[Entry]) -> dict[int, Adopter]:
    """Add to records. Return, by batch id, the machines that have adopted some of the batches."""
    before, after, data = ["umask 077"], [], list[bytes]()
    packer = zlib.compressobj(1, wbits=31)  # a sweep's line is megabytes, and shrinks twentyfold
    for batch_id, folder, adoptions, line, live, read in entries:
        if line:
            before.append(f"make_folder {quote(folder)}")
            before.append(f"{'true >' if live else 'rm -f '}{quote(folder)}/live")
            data += map(
                packer.compress, map(os.fsencode, (f"{folder}/record-{adoptions}\t", line, "\n"))
            )
        asked = (batch_id, adoptions, *read)
        after.append(join(["print_adopter", folder, *map(str, asked)]))
    for root in {entry.folder.rpartition("/batches/")[0] for entry in entries if entry.line}:
        link = f"{_USUAL_ROOT}/roots/{zlib.crc32(os.fsencode(root)):08x}"
        before.append(f"advertise {quote(root)} {link}")
    script = "\n".join([*before, "gzip -dc | append_lines || exit 1" if data else "", *after])
    packed = b"".join([*data, packer.flush()]) if data else b""
    found = {}
    for title, body in _ask(transport, script, "note the jobs", packed).items():
        key, count, skipped, name = title.split(" ", 3)
        whole = body[: body.rfind("\n") + 1]
        found[int(key)] = Adopter(name, whole, (int(count), int(skipped) + len(whole)))
    return found


def search(transport: Transport, root: str, words: Iterable[str]) -> list[Record]:
    """Read the records that hold one of these words. With none, those that have a live job."""
    wanted = quote("\n".join(words))
    script = f"words={wanted}\nprint_matching {quote(root)} {_USUAL_ROOT} {_USUAL_ROOT}/roots/*"
    found = _records(_ask(transport, script, "look for jobs"))
    return list({os.path.basename(each.folder): each for each in found}.values())


def read(transport: Transport, folders: Iterable[str]) -> list[Record]:
    script = "\n".join(join(["print_record", folder]) for folder in folders)
    return _records(_ask(transport, script, "look for jobs"))


def take_over(transport: Transport, folders: Iterable[str], name: str) -> list[Record]:
    """Become the machine that steers these batches, and read their records as they are left."""
    script = "\n".join(join(["take_over", folder, name]) for folder in folders)
    return _records(_ask(transport, script, "adopt the jobs"))


def unless_adopted(jobs: Iterable[Job]) -> str:
    """Write shell that fails if another machine has adopted one of these jobs."""
    batches = by_folder(job for job in jobs if job.id).items()
    links = (f"{folder}/adopted-{members[0].adoptions + 1}" for folder, members in batches)
    return "".join(f"not_adopted {quote(link)}\n" for link in links)


def _records(sections: Sections) -> list[Record]:
    titles = ((*title.split(" ", 1), body) for title, body in sections.items())
    return [Record(folder, int(count), body) for count, folder, body in titles]


def _ask(transport: Transport, script: str, purpose: str, data: bytes = b"") -> Sections:
    session = Session(transport, shell_file("records", __file__), one_line, SiteSettings())
    return session.ask(script, purpose, data=data, timeout=_TIMEOUT)
