"""A scheduler that a package adds, and that leaves order and retries to jobterm."""

import pytest

from tests import toy
from tests.backends.conformance.bench import SCENARIOS, Target
from tests.backends.conformance.suite import SAMPLES, Bench, scenarios_of

REFUSED = {
    **{k: SAMPLES[k] for k in ("gpu_ids", "gpu_memory", "nodes", "script", "discard_under")},
    "gpu_type": '"a100"',
    "memory": '"1G"',
    "wait_for": '[{ file = "x" }]',
}
_UNUSABLE = {*REFUSED, "hosts", "remote_dir"}  # the last two need a remote
TARGET = Target("toy", only=tuple(n for n, s in SCENARIOS.items() if not s.keys & _UNUSABLE))


@pytest.fixture(scope="module")
def bench(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    bench = Bench(folder, TARGET)
    jobterm = bench.jobterm
    jobterm.config.write_text(jobterm.config.read_text() + "poll = 1\n")
    jobterm.env |= toy.environment(folder / "toy")
    with toy.serving(jobterm.env):
        try:
            bench.start_selected(request)
            yield bench
        finally:
            bench.close()


@scenarios_of(TARGET)
def test_scenario(bench, scenario):
    bench.outcomes[scenario.name].result()


@pytest.mark.parametrize("key", REFUSED)
def test_refusal(bench, key):
    command = "" if key == "script" else 'command = "true"\n'
    bench.assert_refused(key, f"{command}{key} = {REFUSED[key]}")
