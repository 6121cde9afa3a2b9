"""flood.py RATE: print 1,000 lines, and then that many a second."""

import itertools
import sys
import time

AT_ONCE = 1000
pause = AT_ONCE / float(sys.argv[1])
began = time.monotonic()
for round_number in itertools.count():
    steps = range(round_number * AT_ONCE, (round_number + 1) * AT_ONCE)
    print("\n".join(f"step {n}/900000000 | loss 0.{n % 997}" for n in steps), flush=True)
    time.sleep(max(0, began + (round_number + 1) * pause - time.monotonic()))
