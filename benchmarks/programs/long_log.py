"""long_log.py SIZE: make stdout a log of that many bytes. All but its last 50 MB is a hole."""

import os
import sys

size = int(sys.argv[1])
written = min(size, 50_000_000)
os.ftruncate(1, size - written)
for step in range(written // 50):
    print(f"step {step:>9} | loss {1 / (step + 1):.6f} | lr 0.00030 | ok".ljust(49))
print("the-last-line")
