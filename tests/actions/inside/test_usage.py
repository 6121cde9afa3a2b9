"""What jobs use, as sampled on every kind of machine."""

from jobterm.core.metrics.samples import Samples
from tests.harness import until

HUNGRY = """
import os, time
held = b"x" * (120 << 20)
while time.process_time() < 1.5:
    pass
while not os.path.exists("go"):
    time.sleep(0.2)
"""


def test_a_job_is_sampled_while_it_runs_and_judged_once_it_has_ended(anywhere):
    anywhere.write("hungry.py", HUNGRY)
    anywhere("run", "--memory", "400M", "--time", "2h", "--", "python3", "hungry.py")
    live = until(lambda: anywhere.job(1)["usage"])
    assert 0 < live["cpus"] <= 1.3 and live["gpu_percent"] is None
    anywhere("shell", 1, "--", "touch", "go")
    anywhere("wait", 1)
    assert 120 <= anywhere.job(1)["usage"]["memory_mib"] < 200
    shown = anywhere("show", 1).stdout
    assert "of 400M memory" in shown and "--time 15m" in shown and "--memory" not in shown
    [total] = anywhere.json("usage", "--by", "remote")
    assert total["jobs"] == 1 and 0 <= total["idle_cpu_hours"] < total["cpu_hours"] < 0.1


def test_only_the_jobs_own_gpus_count(jobterm, gpus):
    cards = "printf '0, GPU-aa, 90, 100\\n1, GPU-bb, 20, 3000\\n'"
    fake = jobterm.write("bin/nvidia-smi", f"#!/bin/sh\n{cards}\n")
    fake.chmod(0o755)
    jobterm.env["PATH"] = f"{fake.parent}:{jobterm.env['PATH']}"
    jobterm.sh("sleep 600", "--gpu-ids", 1)
    usage = until(lambda: jobterm.job(1)["usage"])
    assert (usage["gpu_percent"], usage["gpu_memory_mib"]) == (20, 3000)
    jobterm("cancel", 1)
    until(lambda: jobterm.json("usage")[0]["idle_gpu_hours"])
    assert "--since" in jobterm("usage", "--since", "lately", code=2).stderr


def test_means_are_over_time_and_peaks_survive_thinning():
    samples = Samples()
    samples.read(b"110 40 500 900 100 8000\n140 55 600 600 0 2000\n170 5", 100)
    assert samples.latest() == {
        "cpus": 0.5,
        "memory_mib": 600,
        "gpu_percent": 0,
        "gpu_memory_mib": 2000,
    }
    assert list(samples.overall().values()) == [1.38, 900, 25, 8000]
    samples.read(b"".join(b"%d 55 1 1 0 1\n" % (170 + 30 * n) for n in range(5000)), 100)
    assert len(samples.points) <= 400 and samples.overall()["memory_mib"] == 900
    assert samples.gpu_idle_for == 30 * 5001


def test_an_idle_gpu_on_a_cluster_is_warned_of(slurm):
    """The job adds to its own samples, as eleven minutes with an idle card would."""
    samples = "for n in $(seq 23); do echo $(($(date +%s) + 30 * n)) 1 50 50 0 900; done"
    slurm.sh(f"{samples} >>{{run_dir}}/attempt-1/usage; sleep 200", "--gpus", 1)
    [warning] = until(lambda: slurm.job(1)["warnings"])
    assert warning.startswith("its GPU has been idle")
