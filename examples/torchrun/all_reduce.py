"""Each worker brings its rank plus one, and all must end up with the sum."""

import os

import torch
from torch import distributed

has_gpu = torch.cuda.is_available()
distributed.init_process_group("nccl" if has_gpu else "gloo")
rank, size = distributed.get_rank(), distributed.get_world_size()
total = torch.tensor([rank + 1], device=f"cuda:{os.environ['LOCAL_RANK']}" if has_gpu else "cpu")
distributed.all_reduce(total)
print(f"rank {rank} of {size}: sum={total.item()}")
distributed.destroy_process_group()
if total.item() != size * (size + 1) // 2:
    raise SystemExit("the sum is wrong")
