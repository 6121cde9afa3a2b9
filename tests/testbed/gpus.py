"""Stand-in GPUs under the real pynvml: see nvml.c."""

import subprocess
from pathlib import Path


def build_driver(folder):
    source = Path(__file__).with_name("nvml.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True
    )
    return folder


class Gpus:
    """Two idle cards at first. A job shows up on its own by running `CLAIM`."""

    CLAIM = 'echo "$CUDA_VISIBLE_DEVICES 9000" > "$FAKE_NVML/procs/$$"'

    def __init__(self, driver, folder):
        self.folder = folder
        (folder / "procs").mkdir(parents=True)
        self.env = {"LD_LIBRARY_PATH": str(driver), "FAKE_NVML": str(folder)}
        self._strangers = []
        self.install("24564 20 0 NVIDIA GeForce RTX 4090", "12288 300 0 NVIDIA GeForce RTX 3080 Ti")

    def install(self, *lines):
        """Each line is TOTAL_MIB USED_MIB UTILIZATION NAME."""
        draft = self.folder / "gpus.new"
        draft.write_text("".join(f"{line}\n" for line in lines))
        draft.rename(self.folder / "gpus")

    def occupy(self, gpu, mib=9000, name="sleep"):
        """A process that jobterm did not start. End it to free the card."""
        stranger = subprocess.Popen([name, "600"], executable="sleep")
        self._strangers.append(stranger)
        (self.folder / "procs" / str(stranger.pid)).write_text(f"{gpu} {mib}\n")
        return stranger

    def close(self):
        for stranger in self._strangers:
            stranger.kill()
            stranger.wait()
