"""Print the seconds that HyperQueue takes for COUNT empty tasks on two cores.

Its server listens on every address, so this is to run in a network namespace of its own.
"""

import fcntl
import socket
import struct
import sys
import time

from hyperqueue import Job
from hyperqueue.cluster import LocalCluster, WorkerConfig

_SET_FLAGS, _UP = 0x8914, 0x1

fcntl.ioctl(socket.socket(), _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
socket.sethostname("localhost")
with LocalCluster(worker_config=WorkerConfig(cores=2)) as cluster:
    client, job, began = cluster.client(), Job(), time.perf_counter()
    for _ in range(int(sys.argv[1])):
        job.program(["true"])
    client.wait_for_jobs([client.submit(job)])
    print(time.perf_counter() - began)
