import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

from jobterm.backends.gpus.probe import has_driver
from tests.clock.sitecustomize import ShiftedTime
from tests.harness import Clock, Jobterm
from tests.testbed.gpus import Gpus, build_driver

pytest_plugins = ["tests.testbed.fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    gc.set_threshold(50_000, 20, 100)  # as jobterm does, since imports are not garbage
    # Under nohup or a shell's `&` these are ignored, and every child would inherit that.
    for each in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(each) == signal.SIG_IGN:
            signal.signal(each, lambda *_: None)


def pytest_collection_finish():
    """As jobterm does: the collector would go through every test and module again and again."""
    gc.freeze()


def pytest_collection_modifyitems(config, items):
    if not has_driver():
        config.hook.pytest_deselected(items=[each for each in items if _needs_a_card(each)])
        items[:] = [each for each in items if not _needs_a_card(each)]


def _needs_a_card(item):
    return item.get_closest_marker("gpu")


@pytest.fixture
def jobterm(tmp_path):
    jobterm = Jobterm(tmp_path)
    yield jobterm
    jobterm.close()


@pytest.fixture
def clock(jobterm, monkeypatch):
    """A clock to move, for the test's commands, its runner and the code in this process."""
    clock = Clock(jobterm)
    monkeypatch.setenv("TEST_CLOCK", clock.env["TEST_CLOCK"])
    monkeypatch.setattr("jobterm.core.clock.time", ShiftedTime())
    return clock


@pytest.fixture(scope="session")
def gpu_driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def gpus(jobterm, gpu_driver, tmp_path):
    gpus = Gpus(gpu_driver, tmp_path / "nvml")
    jobterm.env |= gpus.env
    yield gpus
    gpus.close()


@pytest.fixture
def context(jobterm, monkeypatch):
    """For calling actions in this process, on the same state as the `jobterm` fixture."""
    from jobterm.runner.context import Context

    for name, value in jobterm.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(jobterm.project)
    context = Context()
    yield context
    context.close()
