"""Running shell on a submit machine, and cutting its answer into named sections."""

import os
from collections.abc import Callable, Iterable, Mapping
from shlex import quote

from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import Archive
from jobterm.core.config import SiteSettings
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title
from jobterm.core.spec import EMPTY

Sections = dict[str, str]  # what a script printed after each `section NAME`

_ADOPTED = 77  # the exit code of `not_adopted`


class WasAdopted(ActionFailed):
    """Nothing was done, as another machine has taken over one of the jobs."""


class Parcel:
    """Files on their way to some batches' folders, packed as they are added."""

    def __init__(self, paths: Iterable[str]) -> None:
        roots = list({path.rpartition("/batches/")[0] + "/batches": 0 for path in paths})
        self._top, self.archive = os.path.commonpath(roots).rstrip("/"), Archive()
        self.receiving = f"receive {quote(roots[0])}; received_for={quote(self._top)}\n"

    def add(self, files: Iterable[tuple[str, str]]) -> "Parcel":
        for path, text in files:
            self.archive.add(path[len(self._top) + 1 :], text)
        return self


class Session:
    """Runs scripts on a submit machine, with `sh/session.sh` and the dialect's `prelude`."""

    def __init__(
        self,
        transport: Transport,
        prelude: str,
        complaint: Callable[[str], str],
        settings: SiteSettings,
    ) -> None:
        self.transport, self.settings = transport, settings
        self.prelude, self.complaint = prelude, complaint

    def ask(
        self,
        script: str,
        purpose: str,
        *,
        files: Mapping[str, str] | Parcel = EMPTY,
        data: bytes = b"",
        timeout: float = 120,
    ) -> Sections:
        """Run a script in one round trip. Raises "Cannot PURPOSE" unless it ran to its end.

        `files`, by their paths in batch folders, wait until the script calls `install_files`.
        They travel on stdin in place of `data`, so may hold what the command log must not show.
        """
        if files:
            parcel = files if isinstance(files, Parcel) else Parcel(files).add(files.items())
            script, data = parcel.receiving + script, parcel.archive.finish()
        mark = os.urandom(12).hex()
        whole = (
            f"mark={mark}\n{shell_file('session', __file__)}{self.prelude}{script}\nsection end\n"
        )
        result = self.transport.run(whole, data=data, timeout=timeout)
        pieces = os.fsdecode(result.out).split(f"\n{mark} ")[1:]
        sections = {name: body for name, _, body in (piece.partition("\n") for piece in pieces)}
        if result.code != 0 or sections.pop("end", None) is None:
            why = self.complaint(result.err.decode(errors="replace")) or f"exit code {result.code}"
            kind = WasAdopted if result.code == _ADOPTED else ActionFailed
            raise kind(f"Cannot {purpose} on {machine_title(self.transport.remote)}: {why}")
        return sections
