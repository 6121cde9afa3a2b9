from tests.runner.sweeps.conftest import account, anywhere, scheduler, slurm

__all__ = ["account", "anywhere", "scheduler", "slurm"]
