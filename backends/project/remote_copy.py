"""Freezing the project on a remote.

The remote keeps a recent copy as one tar file, with a manifest inside. A new copy starts by
unpacking that, so only changes travel, and it shares no file with a copy that jobs may be using.
Large files are kept beside that, so that their copies share blocks where a filesystem can.
"""

import contextlib
import gzip
import hashlib
import json
import os
import shlex
import zlib
from collections.abc import Iterable

from jobterm.backends.project import upload
from jobterm.backends.project.contents import Entry, Manifest, describe, summary
from jobterm.backends.project.ownership import Uploads
from jobterm.backends.project.persistent import clear_for_upload, persistent_changes
from jobterm.backends.project.request import (
    FreezeRequest,
    Frozen,
    Layout,
    Progress,
    Tell,
    locate,
    project_key,
)
from jobterm.backends.project.unfinished import mark_unfinished, unfinished_among
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport, Unreachable
from jobterm.backends.transport.connect import LocalTransport
from jobterm.backends.transport.files import checked, quote_path
from jobterm.core.errors import JobtermError

_BEGIN = """
if [ -e "$copy" ]; then echo "a copy is already at $copy" >&2; exit 1; fi
mkdir -p "$work" "${last%/*}" "$source_dir"
find "${work%/*}" -maxdepth 1 -name '.part-*' -mtime +1 -exec rm -rf {} + 2>/dev/null || :
cd "$work"
if tar -xpf "$last" 2>/dev/null && [ -d tree ] && [ -f manifest ]; then cat manifest
else rm -rf tree manifest; mkdir tree; fi
"""
_REMEMBER = """
cat >manifest; gzip -t <manifest
tar -cf last tree manifest && mv -f last "$last" || :
"""
_BLOCK, _MOST_SENT_AGAIN = 4096, 1 << 20


def copy_there(
    transport: Transport,
    request: FreezeRequest,
    layout: Layout,
    entries: list[Entry],
    report: Progress,
    tell: Tell,
) -> Manifest:
    place = locate(request, transport.remote)
    manifest = describe(request, entries)
    changes = persistent_changes(transport, request, layout, place.source_dir)
    large = [entry for entry in entries if entry.size > upload.PIECE]
    small = [entry for entry in entries if entry.size <= upload.PIECE]
    with _Staging(transport, request, place) as staging:
        last, unsent = staging.begin(), staging.reuse(large, manifest)
        persistent = clear_for_upload(transport, request, place.source_dir, changes, tell)
        changed = [entry for entry in small if last.get(entry.path) != manifest[entry.path]]
        total = sum(entry.size for entry in changed + unsent + persistent)
        if total and not last:
            what = summary(changed + unsent + persistent)
            tell(f"first upload of {request.project} to {transport.remote}: {what}")
        in_tree = {entry.path: manifest[entry.path] for entry in small}
        staging.remove(stale := [path for path in last if last[path] != in_tree.get(path)])
        uploader = upload.Uploader(transport, staging.folder, total, report)
        in_tree |= uploader.send(request.source, changed, f"{staging.folder}/tree")
        manifest |= in_tree | uploader.send(request.source, unsent, f"{staging.folder}/apart")
        pairs = (
            (f"{request.project}/{e.path}", f"{place.source_dir}/{e.path}") for e in persistent
        )
        torn = unfinished_among(LocalTransport(), request.state, pairs if request.state else ())
        uploader.send(request.project, persistent, place.source_dir)
        mark_unfinished(transport, request.root, (there for _, there in torn))
        pack = _is_worth_keeping(small, changed, stale) or any(e.path in last for e in large)
        names = {_kept_name(entry, manifest): entry.path for entry in large}
        staging.finish(layout, in_tree if pack else None, names)
    return manifest


def _kept_name(entry: Entry, manifest: Manifest) -> str:
    return hashlib.sha256(os.fsencode(f"{entry.path}\0{manifest[entry.path]}")).hexdigest()


def _is_worth_keeping(entries: list[Entry], changed: list[Entry], stale: list[str]) -> bool:
    """Tell whether to pack the tree anew. A few edits to a large one are cheaper to send again."""
    whole = sum(entry.size + _BLOCK for entry in entries)
    difference = sum(entry.size + _BLOCK for entry in changed) + _BLOCK * len(stale)
    return difference > min(whole // 100, _MOST_SENT_AGAIN)


class _Staging:
    """A hidden folder beside the finished copies, where this one is put together."""

    def __init__(self, transport: Transport, request: FreezeRequest, place: Frozen) -> None:
        self._transport, self._project = transport, request.project
        self.folder = f"{os.path.dirname(place.folder)}/.part-{os.urandom(8).hex()}"
        self._begun, self._source_dir = False, place.source_dir
        kept = quote_path(f"{request.root}/sync/{project_key(request.project)}")
        self._preamble = (
            f"set -e; umask 077; work={quote_path(self.folder)} last={kept}.tar"
            f" copy={quote_path(place.folder)} source_dir={quote_path(place.source_dir)}\n"
            f"kept={kept}.large\n{shell_file('large', __file__)}"
        )

    def __enter__(self) -> "_Staging":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Remove the folder after an error. With no connection, a later launch does that."""
        connecting = isinstance(error, KeyboardInterrupt) and not self._begun
        if error and not (connecting or isinstance(error, Unreachable)):
            with contextlib.suppress(JobtermError):
                self._transport.run(f"rm -rf {quote_path(self.folder)}", timeout=20)

    def begin(self) -> Manifest:
        """Unpack the last copy, and say what it holds."""
        packed = self._run(Uploads.beginning(self._source_dir) + _BEGIN)
        self._begun = True
        try:
            return dict(json.loads(gzip.decompress(packed))) if packed else {}
        except (OSError, EOFError, TypeError, ValueError, zlib.error):
            self._run('cd "$work"; rm -rf tree; mkdir tree')
            return {}

    def reuse(self, large: list[Entry], manifest: Manifest) -> list[Entry]:
        """Copy the large files that were kept, and return the others."""
        named = {_kept_name(entry, manifest): entry for entry in large}
        calls = [shlex.join(["reuse", name, e.path, str(e.size)]) for name, e in named.items()]
        lacking = self._run("\n".join(calls)).decode().split() if calls else []
        return [named[name] for name in lacking]

    def remove(self, paths: list[str]) -> None:
        if paths:
            names = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
            # A list that was cut short could end in the name of a whole folder.
            script = f'cd "$work"; cat >stale; [ $(wc -c <stale) -eq {len(names)} ]'
            self._run(f"{script}; cd tree; xargs -0 rm -rf <../stale", names)

    def finish(self, layout: Layout, manifest: Manifest | None, large: dict[str, str]) -> None:
        """Keep the tree for next time if given a `manifest`, add the rest, and put it in place.

        `large` has the paths of the large files, by the names under which they are kept.
        """
        project = self._project
        persistent = [
            *layout.output_folders,
            *(path for path in layout.inputs if os.path.isdir(os.path.join(project, path))),
            *map(os.path.dirname, layout.output_files),
        ]
        lines = [
            'cd "$work"',
            _REMEMBER if manifest is not None else "",
            shlex.join(["keep_only", *large]),
            *(shlex.join(["place", name, path]) for name, path in large.items()),
            f'cd "$source_dir"; mkdir -p . {_words(persistent)}',
            f'cd "$work/tree"; mkdir -p . {_words(layout.folders)}',
            *(_link(path, path in layout.optional_links) for path in layout.links),
            'cd /; [ ! -e "$copy" ]; mv "$work/tree" "$copy"; rm -rf "$work" || :',
        ]
        data = b"" if manifest is None else gzip.compress(json.dumps(manifest).encode())
        self._run("\n".join(lines), data)

    def _run(self, script: str, data: bytes = b"") -> bytes:
        script = self._preamble + script
        purpose = "store the project"
        return checked(self._transport, script, purpose, data=data, timeout=upload.TIMEOUT)


def _link(path: str, optional: bool) -> str:
    target = f'"$source_dir"/{shlex.quote(path)}'
    return (f"[ ! -e {target} ] || " if optional else "") + f"ln -s {target} {_words([path])}"


def _words(paths: Iterable[str]) -> str:
    return " ".join(quote_path("./" + path) for path in sorted(set(paths)))
