"""Running shell on a submit machine, and cutting its answer into named sections."""

import os
from collections.abc import Callable, Mapping
from shlex import quote

from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import pack
from jobterm.core.config import SiteSettings
from jobterm.core.errors import ActionFailed
from jobterm.core.job import machine_title
from jobterm.core.spec import EMPTY

Sections = dict[str, str]  # what a script printed after each `section NAME`

_ADOPTED = 77  # the exit code of `not_adopted`


class WasAdopted(ActionFailed):
    """Nothing was done, as another machine has taken over one of the jobs."""


class Session:
    """Each script has the functions of `sh/session.sh`, and those of the dialect's `prelude`."""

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
        files: Mapping[str, str] = EMPTY,
        data: bytes = b"",
        timeout: float = 120,
    ) -> Sections:
        """Run a script in one round trip. Raises "Cannot PURPOSE" unless it ran to its end.

        `files`, by their paths in batch folders, wait until the script calls `install_files`.
        They travel on stdin in place of `data`, so may hold what the command log must not show.
        """
        if files:
            roots = [path.rpartition("/batches/")[0] + "/batches" for path in files]
            top = os.path.commonpath(roots).rstrip("/")
            script = f"receive {quote(roots[0])}; received_for={quote(top)}\n{script}"
            data = pack({path[len(top) + 1 :]: text for path, text in files.items()})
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
