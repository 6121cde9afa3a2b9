"""A test file names its target in `TARGET`."""

import pytest

from tests.backends.condor.end_to_end.account import end_jobs
from tests.backends.hosts.end_to_end.lab import Lab
from tests.backends.slurm.end_to_end.helpers import skip_requeue_pause
from tests.testbed.gpus import Gpus

_CHECKING = ("bench", "suite", "endings", "ordering", "surroundings")
pytest.register_assert_rewrite(*(f"tests.backends.conformance.{name}" for name in _CHECKING))


def _bench(*args):
    """Imported late, once its assertions are set to be explained."""
    from tests.backends.conformance.suite import Bench

    return Bench(*args)


@pytest.fixture(scope="module")
def here(request, tmp_path_factory, gpu_driver):
    folder = tmp_path_factory.mktemp("conformance")
    bench = _bench(folder, request.module.TARGET)
    bench.jobterm.env |= Gpus(gpu_driver, folder / "nvml").env
    try:
        bench.start_selected(request)
        yield bench
    finally:
        bench.close()


@pytest.fixture(scope="module")
def there(request, tmp_path_factory, cluster):
    folder, target = tmp_path_factory.mktemp("conformance"), request.module.TARGET
    lab = Lab(cluster, folder, ("cluster", "second"))
    bench = _bench(folder, target, lab["cluster"])
    bench.jobterm.env["JOBTERM_SSH_CONFIG"] = str(lab.ssh_config)
    if target.backend == "slurm":
        bench.nudge = lambda: skip_requeue_pause(lab["cluster"])
    try:
        bench.start_selected(request)
        yield bench
    finally:
        bench.close()
        end_jobs(lab["cluster"])
        lab.close()
