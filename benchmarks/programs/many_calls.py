"""Map a function over Slurm with jobterm or submitit. Prints the time to hand over, and in all."""

import sys
import time
from importlib import import_module

library, count, width = import_module(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
began = time.perf_counter()
if library.__name__ == "jobterm":
    keys = {"pack": width} if "pack" in sys.argv else {"max_parallel": width}
    pool = library.Executor(remote="cluster", python=sys.argv[4], time="10m", **keys)
    calls = pool.submit_all(lambda x: x * x, range(count))
else:
    pool = library.SlurmExecutor("submitit-logs", python=sys.executable)
    pool.update_parameters(time=10, array_parallelism=width)
    calls = pool.map_array(lambda x: x * x, range(count))
handed_over = time.perf_counter() - began
assert [call.result() for call in calls] == [x * x for x in range(count)]
print(handed_over, time.perf_counter() - began)
