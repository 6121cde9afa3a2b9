"""A real Apptainer, and an image for it."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.testbed.fixtures import _output


@cache
def apptainer_folder() -> str:
    return _output([str(Path(__file__).with_name("apptainer"))], timeout=900).strip()


def apptainer_in(cluster) -> str:
    """The folder in the test bed of a copy of conda-forge's Apptainer, which knows its own path."""
    folder = Path(_output([str(Path(__file__).with_name("apptainer")), "own"], timeout=900).strip())
    copy = cluster.files / folder.parent.relative_to("/")
    if not (copy / "copied").exists():
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(folder.parent, copy, symlinks=True)
        (copy / "copied").touch()
    return str(folder)


def busybox_image(folder: Path) -> Path:
    """A folder that holds nothing but a static BusyBox."""
    apptainer_folder()
    for name in ("bin", "etc", "tmp", "dev", "proc", "sys"):
        (folder / name).mkdir(parents=True)
    for name in ("passwd", "group"):
        (folder / "etc" / name).touch()
    program = shutil.copy(shutil.which("busybox"), folder / "bin")
    for applet in set(subprocess.check_output([program, "--list"], text=True).split()):
        if applet != "busybox":
            (folder / "bin" / applet).symlink_to("busybox")
    return folder
