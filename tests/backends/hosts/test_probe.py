import os

from jobterm.backends.hosts.probe import parse_machine, probe
from jobterm.backends.transport.connect import LocalTransport

CARD = "0, GPU-a, 24564, 312, 97, 71, 310.42, Exclusive_Process, [N/A], NVIDIA RTX 4090"


def machine(cards, users="exit 0", details="", claims=""):
    return parse_machine("\x1e".join(["16 65536000\n", cards, users, details, claims]), "me")


def test_readings_processes_and_claims():
    seen = machine(
        f"{CARD}\n1, GPU-b, [N/A], [N/A], [Not Supported], 40, [N/A], Default, [N/A], "
        "GB10, rev 2\nexit 0",
        "GPU-a, 41, 300\nGPU-b, 42, [N/A]\nexit 0",
        "41\tann\ttok\tpython train.py \n",
        "0@tok@1@me@7@ann\n1@other@1@them@9@bob\n",
    )
    first, second = seen.gpus
    assert (seen.cpus, seen.memory) == (16, 64000)
    assert first[:8] == (0, "NVIDIA RTX 4090", "GPU-a", 24564, 312, 97, 71, 310)
    assert (first.processes, first.claimed_by) == (((41, 300, "ann", "python train.py", 7),), "")
    assert (second.name, second.memory_total, second.error) == ("GB10, rev 2", None, "")
    assert (second.processes[0].pid, second.claimed_by) == (42, "bob")
    assert (first.exclusive, second.exclusive) == (True, False)


def test_a_host_with_no_gpus_or_a_sick_driver_says_which():
    assert not parse_machine("4 1024\n", "me").has_driver
    mismatch = machine("Failed to initialize NVML: Driver/library version mismatch\nexit 18")
    assert (mismatch.gpus, mismatch.has_driver) == ((), True)
    assert "version mismatch" in mismatch.gpu_problem
    assert machine("", "").gpu_problem == "nvidia-smi does not answer"


def test_a_gpu_that_cannot_be_read_is_not_free_and_the_others_are_kept():
    lost = f"1, GPU-b, {'[GPU is lost], ' * 4}[N/A], [N/A], [N/A], X"
    split = "2, GPU-c, 40960, 0, [N/A], 30, 50, Default, Enabled, A100"
    errors = [gpu.error for gpu in machine(f"{CARD}\n{lost}\n{split}\nexit 15", "exit 15").gpus]
    assert errors[:2] == ["", "GPU is lost"] and "MIG" in errors[2]
    assert machine(f"{CARD}\nexit 0", "").gpus[0].error == "nvidia-smi does not answer"


def test_a_thread_limit_in_the_login_environment_does_not_hide_cpus(monkeypatch, tmp_path):
    monkeypatch.setenv("JOBTERM_CLAIMS", str(tmp_path))
    for name in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT"):
        monkeypatch.setenv(name, "1")
    assert probe(LocalTransport(), "me").cpus == len(os.sched_getaffinity(0))
