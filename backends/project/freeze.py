"""One frozen copy of the project for a launch, here or on a remote."""

import contextlib
from collections.abc import Iterator, Sequence
from shlex import quote

from jobterm.backends.project.request import FreezeRequest, Frozen, Progress, Tell, lay_out, locate
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.errors import ActionFailed

__all__ = ["FreezeRequest", "Frozen", "fingerprint", "freeze", "locate"]


def freeze(
    transport: Transport,
    request: FreezeRequest,
    on_progress: Progress | None = None,
    tell: Tell = lambda note: None,
) -> Frozen:
    """Make a frozen copy of the project. It appears whole or not at all.

    Nothing that jobterm does later alters it.
    """
    from jobterm.backends.project.contents import fingerprint_of, list_contents
    from jobterm.backends.project.local_copy import copy_here
    from jobterm.backends.project.ownership import record_copy
    from jobterm.backends.project.remote_copy import copy_there

    place, layout = locate(request, transport.remote), lay_out(request)
    report = on_progress or (lambda done, total: None)
    with _explained("copy"):
        entries = list_contents(request, layout)
        if transport.remote:
            manifest = copy_there(transport, request, layout, entries, report, tell)
        else:
            manifest = copy_here(place, layout, entries, report, request)
        _link_results(transport, place, request.mixed_folders)
        record_copy(transport, place.folder)
    return place._replace(fingerprint=fingerprint_of(manifest))


def _link_results(transport: Transport, place: Frozen, folders: Sequence[str]) -> None:
    """Link all that the copy lacks in these folders: some may be on that machine alone."""
    calls = [
        f"link_rest {quote(f'{place.source_dir}/{each}')} {quote(f'{place.folder}/{each}')}\n"
        for each in folders
    ]
    if calls:
        script = shell_file("link", __file__) + "".join(calls)
        checked(transport, script, "link results into the copy", timeout=600)


def fingerprint(request: FreezeRequest) -> str:
    """Compute the fingerprint that `freeze` would give now.

    It follows contents and modes, not times, inputs or outputs.
    """
    from jobterm.backends.project.contents import describe, fingerprint_of, list_contents

    with _explained("read"):
        return fingerprint_of(describe(request, list_contents(request, lay_out(request))))


@contextlib.contextmanager
def _explained(verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename!r})" if error.filename else ""
        raise ActionFailed(f"Cannot {verb} the project: {error.strerror}{where}.") from None
