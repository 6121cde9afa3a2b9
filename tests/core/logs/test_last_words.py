"""Failures whose cause is not simply the last line of a Python traceback."""

import pytest

from jobterm.core.logs.failure import explain_failure

TRACEBACK = 'Traceback (most recent call last):\n  File "run.py", line 4, in <module>\n    go()\n'
CASES = {
    "a device's memory": (
        TRACEBACK + "RuntimeError: vk::Device::allocateMemory: ErrorOutOfDeviceMemory",
        1,
        "out of GPU memory",
    ),
    "another device's memory": (
        TRACEBACK + "RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB",
        1,
        "out of accelerator memory",
    ),
    "an abort in C++": (
        "terminate called after throwing an instance of 'std::out_of_range'\n"
        "  what():  mesh has no cell 4096\n"
        "[n1:311] *** Process received signal ***\n[n1:311] [ 0] /lib/libc.so.6(+0x42520)",
        134,
        "mesh has no cell 4096",
    ),
    "an error with no traceback": (
        "usage: fit.py [-h] [--depth DEPTH]\nfit.py: error: unrecognized arguments: --dpeth 3",
        2,
        "unrecognized arguments: --dpeth 3",
    ),
    "a solver's fatal error": (
        "-------------------------------------------------------\n"
        "Program:     gmx mdrun, version 2024.1\n\n"
        "Fatal error:\nAtom 512 moved too far between two steps\n\n"
        "For more information and tips for troubleshooting, please check the website\n"
        "-------------------------------------------------------",
        1,
        "Atom 512 moved too far",
    ),
    "a signal that only mpirun names": (
        "mpirun noticed that process rank 2 with PID 77 on node n1 exited on signal 11 "
        "(Segmentation fault).",
        1,
        "SIGSEGV",
    ),
    "a signal that only srun names": ("srun: error: n1: task 3: Killed", 1, "SIGKILL"),
    "a worker's exception inside a wrapper": (
        TRACEBACK + "ValueError: Caught ValueError in DataLoader worker process 1.\n"
        "Original " + TRACEBACK + "ValueError: shard 17 is empty\n",
        1,
        "ValueError: shard 17 is empty",
    ),
    "a process's exception inside a wrapper": (
        TRACEBACK + "torch.multiprocessing.spawn.ProcessRaisedException: \n\n"
        "-- Process 0 terminated with the following error:\n"
        + TRACEBACK
        + "IndexError: label 12 is out of range\n",
        1,
        "IndexError: label 12 is out of range",
    ),
}


@pytest.mark.parametrize(("text", "exit_code", "cause"), CASES.values(), ids=CASES)
def test_the_cause_is_found(text, exit_code, cause):
    assert cause in explain_failure(text.encode() + b"\n", exit_code)
