import pytest

from tests.backends.script.running import SHELLS, Bench, toolbox


@pytest.fixture(params=SHELLS)
def shell(request):
    return request.param


@pytest.fixture
def bench(shell, tmp_path):
    bench = Bench(tmp_path, toolbox(tmp_path / "bin", shell))
    yield bench
    bench.close()
