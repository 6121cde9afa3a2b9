"""The files under some paths of a machine, with sizes and times, in one round trip."""

import os
import shlex
import stat
from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import quote_path
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title

# GNU find does it in one process. Elsewhere, and for symlinks, each file takes a stat.
_EACH = r"""for f do
  [ -f "$f" ] || continue
  facts=$(stat -L -c '%a %s %Y' "$f" 2>/dev/null || stat -L -f '%Lp %z %m' "$f") &&
    printf '%s %s\0' "$facts" "$f"
done; :"""
_LINKS_AS_SUCH = r"""for f do
  shift; if [ -L "$f" ]; then printf '0 -1 0 %s\0' "$f"; else set -- "$@" "$f"; fi
done
"""
_SURVEY = r"""
if find /dev/null -printf '' 2>/dev/null; then
  list() { find "$@" -type f -printf '%m %s %T@ %p\0' -o -type l -exec sh -c "$each" sh {} +; }
else
  list() { find "$@" ! -type d -exec sh -c "$each" sh {} +; }
fi
survey() {
  if [ -d "$1" ]; then printf 'folder\0'; (cd -P "$1" && list .)
  elif [ -f "$1" ]; then printf 'file\0'; list -H "$1"
  else printf 'missing\0'; fi
}
printf '%s\0' "$(date +%s)"
"""


class RemoteFile(NamedTuple):
    mode: int
    size: int
    modified: float

    @property
    def is_link(self) -> bool:
        return self.size < 0

    def matches(self, size: int, modified: float) -> bool:
        """Tell whether it has this size and time. Either side may keep whole seconds only."""
        coarse = self.modified.is_integer() or float(modified).is_integer()
        same_second = coarse and int(self.modified) == int(modified)
        return size == self.size and (same_second or abs(self.modified - modified) < 1e-5)


class Survey(NamedTuple):
    # For each path: its files by relative name, "" if it is itself a file, None if it is missing.
    found: list[dict[str, RemoteFile] | None]
    clock_ahead: float  # of that machine, at most
    complaints: list[str]  # about folders that could not be read


def survey_script(paths: Sequence[str], *, links: bool = False) -> str:
    each = shlex.quote((_LINKS_AS_SUCH if links else "") + _EACH)
    return f"each={each}{_SURVEY}" + "".join(f"survey {quote_path(path)}\n" for path in paths)


def listing_here(folder: str) -> bytes:
    """What `survey_script` would print for a folder of this machine, with `links`."""
    records = ["0", "folder"]
    for top, folders, files in os.walk(folder):
        for path in (f"{top}/{name}" for name in (*folders, *files)):
            status, name = os.lstat(path), path[len(folder) + 1 :]
            seconds, rest = divmod(status.st_mtime_ns, 10**9)
            if stat.S_ISLNK(status.st_mode):
                records.append(f"0 -1 0 ./{name}")
            elif stat.S_ISREG(status.st_mode):
                records.append(f"{status.st_mode:o} {status.st_size} {seconds}.{rest:09} ./{name}")
    return os.fsencode("".join(f"{record}\0" for record in records))


def parse_files(saved: bytes) -> dict[str, RemoteFile] | None:
    """Parse the saved output of `survey_script` for one folder. None if missing or damaged."""
    try:
        return _parse(os.fsdecode(saved).split("\0")[1:-1])[0]
    except (IndexError, ValueError):
        return None


def survey(transport: Transport, paths: Sequence[str], *, links: bool = False) -> Survey:
    """List the files at or below each path, with their sizes and times.

    Symlinks to files count as files, and those to folders are followed only at the top. With
    `links`, every symlink below the top is listed as one.
    """
    script = survey_script(paths, links=links)
    asked = clock.now()
    result = transport.run(script, timeout=600)
    its_time, *records = os.fsdecode(result.out).split("\0")
    try:
        found = _parse(records[:-1])
        if len(found) == len(paths):
            complaints = result.err.decode(errors="replace").splitlines()
            return Survey(found, float(its_time) + 1 - asked, complaints)
    except ValueError:
        pass
    where = machine_title(transport.remote)
    raise ActionFailed(f"Cannot list files on {where}: `find` gave no proper list.")


def _parse(records: list[str]) -> list[dict[str, RemoteFile] | None]:
    found: list[dict[str, RemoteFile] | None] = []
    files: dict[str, RemoteFile] = {}
    kind = ""
    for record in records:
        if record in ("folder", "file", "missing"):
            kind, files = record, {}
            found.append(None if kind == "missing" else files)
        else:
            mode, size, modified, name = record.split(" ", 3)
            name = name.removeprefix("./") if kind == "folder" else ""
            files[name] = RemoteFile(int(mode, 8), int(size), float(modified))
    return found
