"""The docs' tables name every key, and promise nothing that no scenario runs."""

from types import SimpleNamespace

import pytest

from jobterm.backends.base import BackendContext
from jobterm.backends.registry import open_backend
from jobterm.core.config import Config
from jobterm.core.files.keys import JOB_KEYS
from jobterm.core.job import Job, Site
from jobterm.core.schedulers import BACKENDS
from jobterm.core.spec import Condition, Pack, Spec, Warn
from tests.backends.conformance import tables
from tests.backends.conformance.suite import SCENARIOS
from tests.backends.conformance.targets import TARGETS


def test_every_key_and_condition_has_a_row():
    assert sorted(tables.KEYS) == sorted(JOB_KEYS)
    assert set(tables.CONDITIONS) == set(Condition._fields) - {"log", "if_missing"}
    assert all(tuple(row) == tuple(BACKENDS) for row in tables.KEYS.values())


@pytest.mark.parametrize("backend", list(BACKENDS))
def test_whatever_is_not_refused_is_in_a_scenario_that_runs_there(backend):
    targets = [target for target in TARGETS.values() if target.backend == backend]
    run = [each for each in SCENARIOS.values() if any(map(each.applies_to, targets))]
    for table, used in (
        (tables.KEYS, {key for each in run for key in each.keys}),
        (tables.CONDITIONS, {name for each in run for name in each.conditions}),
    ):
        assert set(table) - tables.marked(table, backend, "refused") - used == set()


@pytest.mark.parametrize("backend", ["slurm", "condor"])
def test_a_script_refuses_just_the_keys_that_the_docs_list(backend, tmp_path):
    context = BackendContext(Site("", backend), SimpleNamespace(remote=""), Config(), str(tmp_path))
    refusals = open_backend(context).refusals

    def is_refused(**keys):
        return bool(refusals(Job(spec=Spec(**keys))))

    values = {"warn": Warn(), "wait_for": (Condition(file="x"),), "nodes": 2, "pack": Pack()}
    values |= {"slurm": {"qos": "a"}, "condor": {"rank": "1"}}
    found = {
        key
        for key in set(Spec._fields) - {"script"}
        if is_refused(script="s", **{key: values.get(key, 1)})
        and not is_refused(**{key: values.get(key, 1)})
    }
    assert found == tables.marked(tables.WITH_SCRIPT, backend, "refused")
