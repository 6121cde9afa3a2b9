import pytest

from jobterm.core.job import Attempt, Job, Site
from jobterm.core.rows import row_of
from jobterm.core.spec import Spec
from jobterm.runner.sites import poll_cache
from jobterm.runner.sites.status import site_key

SITE = Site("cluster", "slurm")


def other(number):
    attempt = Attempt(scheduler_id=str(number), started=5.0 if number % 2 else None)
    return Job(
        name="train",
        remote=SITE.remote,
        backend=SITE.backend,
        progress=0.5 if number == 2 else None,
        spec=Spec(command=("python", "train.py"), gpus=number // 2, slurm={"partition": "gpu"}),
        attempts=(Attempt(outcome="failed"),) * (number == 3) + (attempt,),
    )


@pytest.mark.parametrize("count", [0, 1, 4])
def test_other_jobs_come_back_as_they_were_seen(context, count):
    jobs = [other(number) for number in range(count)]
    rows = [row_of(job) for job in jobs]
    poll_cache.save_others(context, SITE, jobs, rows)

    read = poll_cache.read_poll_cache(context, SITE, others=True).others
    assert [(row.ref, row.name, row.gpus, row.started) for row in read] == [
        (row.ref, row.name, row.gpus, row.started) for row in rows
    ]
    refs = [job.ref for job in jobs]
    assert list(poll_cache.other_jobs(context, SITE, [*refs, "slurm:99"]).values()) == jobs


@pytest.mark.parametrize("saved", [None, [], [[1], [2]], [3, {"id": [1, 2]}], {"a": 1, "b": 2}])
def test_a_cache_of_another_shape_is_no_news(context, saved):
    for kind in ("other-rows", "other-jobs"):
        context.cache.put(kind, site_key(context, SITE), saved)
    assert not poll_cache.read_poll_cache(context, SITE, others=True).others
    assert poll_cache.other_jobs(context, SITE, ["slurm:1"]) == {}


def test_the_same_jobs_are_saved_again_only_if_the_cache_has_lost_them(context):
    jobs, key = [other(1)], site_key(context, SITE)
    versions = []
    for lost in (False, False, True):
        if lost:
            context.cache.drop("other-jobs", key)
        poll_cache.save_others(context, SITE, list(jobs), [row_of(job) for job in jobs])
        versions.append(context.cache.version("other-jobs", key))
    assert versions[0] == versions[1]
    assert list(poll_cache.other_jobs(context, SITE, ["slurm:1"]).values()) == jobs
