"""Stands for a training: its loss falls towards a floor that is lowest at a rate of 0.003."""

import math
import sys
import time

floor = (math.log10(float(sys.argv[1])) + 2.5) ** 2
for epoch in range(1, 17):
    print(f"epoch {epoch}/16 val_loss={floor + 1 / epoch:.4f}")
    time.sleep(0.25)
