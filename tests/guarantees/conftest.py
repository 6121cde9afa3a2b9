import subprocess

import pytest


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder
        self._mounted = []
        self._mount("-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", folder)

    def _mount(self, *arguments):
        subprocess.run(["mount", *arguments], check=True)
        self._mounted.append(arguments[-1])

    def fill(self):
        with pytest.raises(OSError, match="No space"):
            (self.folder / "ballast").write_bytes(bytes(4 << 20))

    def empty(self):
        (self.folder / "ballast").unlink()

    def protect(self):
        """Root may write whatever the permissions say, so it takes a read-only mount."""
        self._mount("--bind", "-o", "ro", self.folder, self.folder)

    def unprotect(self):
        subprocess.run(["umount", "--lazy", self._mounted.pop()], check=True)

    def close(self):
        while self._mounted:
            self.unprotect()


@pytest.fixture
def disk(tmp_path):
    """Mounting needs root, as the test bed does, so mark the test `cluster`."""
    (tmp_path / "disk").mkdir()
    disk = SmallDisk(tmp_path / "disk")
    yield disk
    disk.close()


@pytest.fixture
def state_disk(disk, jobterm):
    jobterm.home = disk.folder / "state"
    jobterm.env["JOBTERM_HOME"] = str(jobterm.home)
    return disk
