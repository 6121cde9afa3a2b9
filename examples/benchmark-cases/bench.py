"""Times one collective operation between two ranks: bench.py OPERATION FORMAT LIBRARY."""

import os
import socket
import sys
import time
from array import array
from operator import add

COUNT, ROUNDS = 1 << 16, 10
RANK = int(os.environ["RANK"])


def connect():
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    if RANK == 0:
        with socket.create_server((address, port)) as server:
            return server.accept()[0]
    for _ in range(600):
        try:
            return socket.create_connection((address, port))
        except ConnectionRefusedError:
            time.sleep(0.1)
    sys.exit("rank 0 is not listening")


def over_tcp(operation, data_format):
    own = array({"float32": "f", "float64": "d"}[data_format], [RANK + 1] * COUNT)
    link = connect().makefile("rwb")

    def send(values):
        link.write(values.tobytes())
        link.flush()
        return values

    def receive():
        return array(own.typecode, link.read(COUNT * own.itemsize))

    def run():
        if operation == "broadcast":
            return receive() if RANK else send(own)
        if RANK:
            send(own)
            return receive()
        return send(array(own.typecode, map(add, own, receive())))

    return lambda: run()[-1]


def over_torch(operation, data_format, library):
    import torch
    from torch import distributed

    distributed.init_process_group(library)
    kind = {"dtype": getattr(torch, data_format), "device": "cuda" if library == "nccl" else "cpu"}

    def run():
        values = torch.full([COUNT], RANK + 1, **kind)
        if operation == "broadcast":
            distributed.broadcast(values, 0)
        else:
            distributed.all_reduce(values)
        return values[-1].item()

    return run


def main(operation, data_format, library):
    if library == "tcp":
        run = over_tcp(operation, data_format)
    else:
        run = over_torch(operation, data_format, library)
    run()  # the first round also pays for connecting
    began = time.perf_counter()
    results = {run() for _ in range(ROUNDS)}
    elapsed = time.perf_counter() - began
    if results != {1 if operation == "broadcast" else 3}:
        sys.exit(f"wrong result: {results}")
    print(f"rank {RANK} on {socket.gethostname()}")
    print(f"latency_ms={1000 * elapsed / ROUNDS:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
