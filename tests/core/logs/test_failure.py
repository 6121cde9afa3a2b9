"""The GPU, NCCL and scheduler messages are written after their documented formats."""

import subprocess
import sys

import pytest

from jobterm.core.logs.failure import explain_failure
from jobterm.core.logs.traceback import last_traceback
from tests.core.logs.reading import sample

GPU_OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
TRAINING = "".join(f"step {n} loss 0.5\n" for n in range(12))


def raised(exception, prefix=""):
    lines = ["Traceback (most recent call last):", '  File "train.py", line 3', "    go()"]
    return "".join(f"{prefix}{line}\n" for line in [*lines, exception])


def explained(log, exit_code=1):
    return explain_failure(log.encode(), exit_code)


@pytest.mark.parametrize(
    ("log", "exit_code", "start"),
    [
        (raised(GPU_OOM), 1, "out of GPU memory: lower"),
        (raised("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), 1, "out of GPU"),
        (
            raised("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying"),
            1,
            "out of GPU",
        ),
        ("OOM when allocating tensor with shape[9] on /device:GPU:0", 1, "out of GPU"),
        ("OOM when allocating tensor with shape[9] on /device:CPU:0", 1, "out of host"),
        (sample("host-memory").decode(), 1, "out of host memory: raise `memory`"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.", 137, "out of host"),
        (
            "*** JOB 7 ON n1 CANCELLED AT 2025-01-01T10:00 DUE TO TIME LIMIT ***",
            143,
            "hit its time",
        ),
        (raised("OSError: [Errno 28] No space left on device"), 1, "disk full"),
        (raised("OSError: [Errno 122] Disk quota exceeded"), 1, "disk quota"),
        (
            raised("ImportError: libcudnn.so.9: cannot open shared object file"),
            1,
            "missing library",
        ),
        (raised("DistBackendError: NCCL error in: x.cpp:1, ncclSystemError"), 1, "NCCL failed"),
        ("[E ProcessGroupNCCL.cpp:5] Watchdog caught collective operation timeout", 134, "NCCL"),
        (raised("RuntimeError: No CUDA GPUs are available"), 1, "it found no GPU"),
        ("  traceback : Signal 11 (SIGSEGV) received by PID 7", 1, "segmentation fault"),
        ("zsh:1: command not found: pyhton", 127, "command not found: pyhton"),
        ("", 137, "killed by SIGKILL"),
        ("", 138, "killed by SIGUSR1"),
        ("", 255, "exit code 255"),
        ("all fine\n", 3, "exit code 3"),
        ("run.sh: line 11: NAME: set it\n", 1, "exit code 1: run.sh: line 11: NAME: set it"),
        (
            "train.py: error: unrecognized arguments: --x\n",
            2,
            "exit code 2: train.py: error: unrec",
        ),
    ],
)
def test_causes(log, exit_code, start):
    assert explained(log, exit_code).startswith(start)


@pytest.mark.parametrize(
    ("script", "start"),
    [
        ("$0 -c 'import no_such_module'", "missing Python module no_such_module: install"),
        ("$0 -m no_such_module", "missing Python module no_such_module"),
        ("$0 absent.py", "no such script: "),
        ("$0 -c 'bytearray(2**62)'", "out of host memory"),
        ("$0 -c '1 +'", "SyntaxError: invalid syntax"),
        ("$0 -c '{}[\"lr\"]'", "KeyError: 'lr'"),
        ("no-such-command", "command not found: no-such-command."),
        ("exec no-such-command", "command not found: no-such-command."),
        ("sh -c no-such-command", "command not found: no-such-command."),
        ("env no-such-command", "command not found: no-such-command."),
        ("touch f; ./f", "cannot run the command"),
        ("sh -c 'kill -TERM $$'; exit $?", "stopped by SIGTERM"),
    ],
)
def test_real_failures(script, start, tmp_path):
    ran = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, cwd=tmp_path)
    assert explain_failure(ran.stderr, ran.returncode).startswith(start)


def test_trouble_that_was_survived_is_not_the_reason():
    assert explained(raised(GPU_OOM) + TRAINING) == "exit code 1"
    assert explained(GPU_OOM + " Retrying\n" + raised("KeyError: 3")) == "KeyError: 3"
    assert explained("NCCL INFO Bootstrap: timeout 5\nNCCL version 2.20\n") == "exit code 1"


def test_a_workers_error_beats_its_launchers_and_the_other_ranks():
    launcher = raised("torch.distributed.elastic.multiprocessing.errors.ChildFailedError:")
    assert explained(raised("KeyError: 3", "[rank1]: ") + launcher) == "KeyError: 3"
    other = raised("DistBackendError: NCCL error: remote process exited", "[rank0]: ")
    assert explained(raised(GPU_OOM, "[rank1]: ") + other + launcher).startswith("out of GPU")
    assert explained(raised("KeyError: 3", "[rank1]: ") + other + launcher) == "KeyError: 3"


def test_a_worker_that_left_no_traceback_is_still_heard():
    watchdog = "[E ProcessGroupNCCL.cpp:5] Watchdog caught collective operation timeout\n"
    assert explained(watchdog + raised("ChildFailedError: ")).startswith("NCCL failed")


def test_noise_at_shutdown_is_not_the_reason():
    noise = "Exception ignored in: <function __del__>\n" + raised("AssertionError: child")
    assert explained(raised("KeyError: 3") + noise) == "KeyError: 3"


def test_a_cause_counts_when_another_exception_wraps_it():
    link = "\nThe above exception was the direct cause of the following exception:\n\n"
    assert explained(raised(GPU_OOM) + link + raised("RuntimeError: x")).startswith("out of GPU")


def test_a_data_workers_traceback_is_the_one_that_counts():
    outer = raised("KeyError: Caught KeyError in DataLoader worker process 0.")
    assert explained(outer + raised("KeyError: 'label'").replace("Trace", "Original Trace")) == (
        "KeyError: 'label'"
    )


def test_the_traceback_is_cut_to_the_users_frames():
    found = last_traceback(b"\r 10%|# | 1/10" + sample("crash"))
    assert found.whole == sample("crash").decode().rstrip()
    assert found.exception == "ValueError: the model does not fit the data"
    assert "site-packages" not in found.own
    for kept in ("return model(x)", "… 6 library frames", "RuntimeError: mat1", "direct cause"):
        assert kept in found.own


def test_interleaved_ranks_are_told_apart():
    first, second = (raised(f"KeyError: {n}", f"[rank{n}]: ").splitlines(True) for n in (0, 1))
    mixed = "".join(a + b for a, b in zip(first, second, strict=True))
    assert last_traceback(mixed.encode()).whole == raised("KeyError: 1").rstrip()


def test_no_traceback():
    assert last_traceback(b"Epoch 1/2\n") is None
