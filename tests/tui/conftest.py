from functools import partial

import pytest

from tests.tui.seat import launched
from tests.tui.tmux import Tmux

_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY")


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch, tmp_path):
    """Ahead of the `jobterm` fixture, which copies the environment."""
    for name in ("NO_COLOR", "TMUX", "VTE_VERSION", "SSH_TTY", "SSH_CONNECTION", *_DESKTOP):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))  # no SSH config of the user's
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLORTERM", "truecolor")


@pytest.fixture
def queue(jobterm, context):
    return partial(launched, jobterm, context)


@pytest.fixture
def cards(gpus, monkeypatch):
    """List it before `queue`. The probe's child loads the stand-in; this process never does."""
    monkeypatch.setattr("jobterm.backends.gpus.probe.has_driver", lambda: True)
    return gpus


@pytest.fixture
def tmux(jobterm):
    tmux = Tmux(jobterm)
    yield tmux
    tmux("kill-server", check=False)
