import textwrap

import pytest

from jobterm.core.config import parse_config
from jobterm.core.errors import BadInput
from jobterm.core.files.drafts import draft_jobs
from jobterm.core.files.queuefile import read_queue_file
from jobterm.core.files.steps import Overrides


@pytest.fixture
def drafts(tmp_path, monkeypatch):
    """The jobs and warnings that come of a queue file called q.toml."""
    monkeypatch.chdir(tmp_path)

    def drafts(text, config="", **overrides):
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        (tmp_path / "q.toml").write_bytes(data)
        settings = parse_config("config.toml", textwrap.dedent(config))
        return draft_jobs(read_queue_file("q.toml"), Overrides(**overrides), settings)

    return drafts


@pytest.fixture
def refusal(drafts):
    def refusal(text, **overrides):
        with pytest.raises(BadInput) as raised:
            drafts(text, **overrides)
        return str(raised.value)

    return refusal
