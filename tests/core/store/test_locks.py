"""Either kind of lock keeps a writer out: an earlier release's, and all that GPFS shows of
another node's."""

import fcntl
import subprocess
import sys

import pytest

from jobterm.core.store import disk

TRY = "import fcntl, sys; fcntl.{}(open(sys.argv[1], 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


@pytest.mark.parametrize("kind", ["flock", "lockf"])
def test_both_kinds_are_waited_for_and_held(tmp_path, kind):
    path = str(tmp_path / "lock")

    def is_free():
        argv = [sys.executable, "-S", "-c", TRY.format(kind), path]
        return subprocess.run(argv, capture_output=True).returncode == 0

    with open(path, "w") as other:
        getattr(fcntl, kind)(other, fcntl.LOCK_EX)
        with pytest.raises(BlockingIOError), disk.locked(path, patience=0):
            pass
    with disk.locked(path):
        assert not is_free()
    assert is_free()
