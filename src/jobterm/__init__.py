"""One console for jobs on local GPUs, SSH hosts, Slurm and HTCondor.

The names in `__all__` are the Python interface. Each is imported when it is first used.
"""

__version__ = "1.1.0"

_NAMES = {
    "api.client": ("run", "launch", "job", "jobs", "Client"),
    "api.jobs": ("Job", "Batch"),
    "api.executor": ("Executor", "Future"),
    "core.errors": ("JobtermError", "BadInput", "ActionFailed", "JobFailed"),
}
__all__ = [name for names in _NAMES.values() for name in names]


def __getattr__(name: str) -> object:
    from importlib import import_module

    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"jobterm.{module}"), name)
    raise AttributeError(f"module 'jobterm' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
