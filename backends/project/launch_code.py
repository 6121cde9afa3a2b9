"""Getting the code of a launch back out of its frozen copy, for a new copy on another machine."""

import os
import shutil
import stat
from collections.abc import Sequence

from jobterm.backends.project.contents import list_contents
from jobterm.backends.project.download import Wanted, download
from jobterm.backends.project.ownership import Files, read_copies, some_of
from jobterm.backends.project.request import FreezeRequest, is_within, lay_out
from jobterm.backends.project.upload import TIMEOUT
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, quote_path
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Place


def code_in(transport: Transport, folder: str) -> Files:
    """List what jobterm put in a copy. Raises ActionFailed if some of it is gone."""
    copy = read_copies(transport, [folder])[folder]
    if copy.files is None:
        raise ActionFailed(f"{folder} is gone.")
    if missing := copy.missing():
        raise ActionFailed(f"{folder} has lost {some_of(missing)}.")
    written = copy.written()
    return {
        name: file
        for name, file in copy.files.items()
        if (file.is_link or name not in written if copy.placed is None else name in copy.placed)
    }


def fetch_code(transport: Transport, old: Place, request: FreezeRequest) -> None:
    """Fill `request.code` from the old copy. Where that only had links, the project fills in."""
    files, into = code_in(transport, old.frozen), request.code
    links, folders = _links_and_folders(
        transport, old.frozen, [n for n in files if files[n].is_link]
    )
    wanted = [
        Wanted(f"{old.frozen}/{name}", f"{into}/{name}", file, None)
        for name, file in files.items()
        if not file.is_link
    ]
    for item, problem in download(transport, wanted, lambda count: None):
        if problem:
            raise ActionFailed(f"{item.source}: {problem}.")
        os.chmod(item.target, item.file.mode & 0o777)
    linked = {name for name, target in links.items() if target == f"{old.source_dir}/{name}"}
    for name in (*folders, *map(os.path.dirname, links)):
        os.makedirs(f"{into}/{name}", exist_ok=True)
    for name in links.keys() - linked:
        os.symlink(links[name], f"{into}/{name}")
    today = request._replace(code="")
    for entry in list_contents(today, lay_out(today)) if linked else ():
        if not is_within(entry.path, linked):
            continue
        if stat.S_ISDIR(entry.mode):
            os.makedirs(f"{into}/{entry.path}", exist_ok=True)
        else:
            source = f"{request.project}/{entry.path}"
            shutil.copy2(source, f"{into}/{entry.path}", follow_symlinks=False)


def _links_and_folders(
    transport: Transport, folder: str, links: Sequence[str]
) -> tuple[dict[str, str], list[str]]:
    """Read where the links lead, and which folders are empty: no record has those."""
    lines = [f"cd {quote_path(folder)} || exit"]
    lines += [f"""printf '%s\\0' "$(readlink {quote_path("./" + name)})\"""" for name in links]
    lines.append("find . -type d -empty -print0")
    answer = checked(transport, "\n".join(lines), "read the copy of the code", timeout=TIMEOUT)
    words = os.fsdecode(answer).split("\0")[:-1]
    folders = [name for name in words[len(links) :] if ".." not in name.split("/")]
    return dict(zip(links, words, strict=False)), folders
