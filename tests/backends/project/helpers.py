import shlex
import subprocess
import uuid

from jobterm.backends.project.freeze import FreezeRequest, freeze

ODD_NAMES = ["a b", "it's", "-rf", "new\nline", "$(touch x)", "üñí", "back\\slash", "*", "x" * 200]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    argv = ["git", *identity, "-c", "protocol.file.allow=always", "-C", folder, *arguments]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder):
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Save")


class Machine:
    """A transport, and a folder for jobterm on its machine."""

    def __init__(self, transport, root):
        self.transport, self.root = transport, root

    def request(self, project, **fields):
        return FreezeRequest(str(project), self.root, uuid.uuid4().hex, **fields)

    def freeze(self, project, on_progress=None, **fields):
        return freeze(self.transport, self.request(project, **fields), on_progress)

    def sh(self, folder, script):
        folder = shlex.quote(folder)
        result = self.transport.run(f"set -e; mkdir -p {folder}; cd {folder}; {script}")
        assert result.code == 0, result.err
        return result.out.decode(errors="surrogateescape")

    def files(self, folder):
        return set(self.sh(folder, r"find . ! -type d -printf '%P\0'").split("\0")[:-1])
