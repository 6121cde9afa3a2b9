"""Panes and their keys, on a store that stands still."""

import re

import pytest

from jobterm.core.job import Attempt, Job, Site
from jobterm.core.spec import Spec
from tests.tui import still_life
from tests.tui.seat import seated


@pytest.fixture
def store(context, monkeypatch):
    """Adds one batch of jobs that a scheduler has."""
    still_life.stop_the_clock(monkeypatch)

    def store(site, count=1, **fields):
        ids = context.store.reserve(count)
        job = Job(name="far", spec=Spec(command="true"), batch_id=ids.start, **fields)
        job = job._replace(attempts=(Attempt(scheduler_id="7"),), **site._asdict())
        context.store.add([job._replace(id=job_id) for job_id in ids], {})

    return store


async def test_every_cluster_pane_shows_a_key_that_leads_to_it(store):
    sites = [Site(remote, backend) for remote in "abc" for backend in ("slurm", "condor")]
    for site in reversed(sites):
        store(site)
    async with seated(size=(130, 50)) as seat:
        await seat.sees("HTCondor on c")
        assert re.findall(r"(\d) (?:Slurm|HTCondor) on", seat.text) == list("457899")
        for key, site in zip("4578999", [*sites, sites[4]], strict=True):
            await seat.press(key)
            assert seat.main_screen.active.pane_id == site


@pytest.mark.parametrize("keys", [[], ["space"]])
async def test_a_sweep_that_its_scheduler_holds_can_be_resumed_whole(store, keys):
    store(Site("a", "condor"), 3, state="held", holder="scheduler", reason="over its memory")
    async with seated() as seat:
        await seat.sees("far ×3")
        await seat.press("4", *keys)
        await seat.sees("r resume")
        await seat.press("r")
        await seat.sees_dialog("Resume 3 jobs", "over its memory")
