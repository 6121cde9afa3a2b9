from tests.runner.sweeps.conftest import account, anywhere, scheduler, slurm
from tests.tui.conftest import tmux

__all__ = ["account", "anywhere", "scheduler", "slurm", "tmux"]
