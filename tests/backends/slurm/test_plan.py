from types import SimpleNamespace

from jobterm.backends.base import Submission
from jobterm.backends.scheduler.submit import divide
from jobterm.backends.slurm.control import nice_levels
from jobterm.backends.slurm.plan import make_plan
from jobterm.backends.slurm.submit import SbatchCalls
from jobterm.core.config import SiteSettings
from tests.backends.slurm.samples import job


def parts_of(jobs, array_size):
    session = SimpleNamespace(settings=SiteSettings())
    builder = SbatchCalls(session, Submission(jobs), {"settings": f"MaxArraySize={array_size}"})
    return divide(builder, jobs)[0]


def planned(jobs, peers=(), array_size=1001):
    """Each call as (its jobs, afterok, afterany), with a new part named by its first job."""
    plan = make_plan(parts_of(jobs, array_size), peers)
    names = {f"$id_{call.part.name}": call.part.lead.id for call in plan.calls}
    calls = [
        (
            [each.id for each in call.part.jobs],
            *([names.get(each, each) for each in ids] for ids in (call.afterok, call.afterany)),
        )
        for call in plan.calls
    ]
    return calls, {key: seen.holder or seen.state for key, seen in plan.kept.items()}


def test_a_step_waits_for_every_earlier_one():
    jobs = [job(n, step=step, in_sequence=True) for n, step in enumerate((0, 1, 1, 2), 1)]
    assert planned(jobs) == ([([1], [], []), ([2, 3], [], [1]), ([4], [], [1, 2])], {})


def test_the_pieces_of_a_throttled_array_take_turns():
    calls, _ = planned([job(n, max_parallel=1) for n in range(1, 6)], array_size=2)
    assert calls == [([1, 2], [], []), ([3, 4], [], [1]), ([5], [], [1, 3])]


def test_an_ended_job_is_never_named_to_slurm():
    peers = [job(1, slurm_id="50", state="done"), job(2, slurm_id="51", state="failed")]
    jobs = [job(3, step=1, after_ids=(1,)), job(4, step=2, after_ids=(2,))]
    assert planned(jobs, peers) == ([([3], [], [])], {4: "dependency"})


def test_one_task_of_an_array_can_be_waited_for():
    peers = [job(n, slurm_id=f"50_{n}", handle={"size": "2"}) for n in (1, 2)]
    assert planned([job(3, step=1, after_ids=(2,))], peers)[0] == [([3], ["50_2"], [])]
    assert planned([job(3, step=1, after_steps=(0,))], peers)[0] == [([3], ["50"], [])]


def test_only_a_failure_stops_a_batch():
    later = [job(2, step=1, in_sequence=True, stop_on_failure=True)]
    assert planned(later, [job(1, state="failed")]) == ([], {2: "dependency"})
    assert planned(later, [job(1, state="cancelled")]) == ([([2], [], [])], {})


def test_a_later_step_that_was_moved_ahead_does_not_stop_an_earlier_one():
    first = [job(2, in_sequence=True, stop_on_failure=True)]
    ahead = job(1, step=1, slurm_id="51", in_sequence=True)
    assert planned(first, [job(1, step=1, state="failed")]) == ([([2], [], [])], {})
    assert planned(first, [ahead]) == ([([2], [], ["51"])], {})


def test_a_step_that_was_moved_before_one_that_it_needs_comes_just_after_that():
    jobs = [job(1, step=2, after_steps=(0,)), job(2, step=0), job(3, step=1)]
    calls, kept = planned([each._replace(in_sequence=True) for each in jobs])
    assert (calls, kept) == ([([2], [], []), ([1], [2], [2]), ([3], [], [2, 1])], {})


def test_a_job_is_kept_back_until_slurm_has_what_it_waits_for():
    assert planned([job(2, step=1, after_ids=(1,))], [job(1)]) == ([], {2: "queued"})


def test_a_resumed_step_goes_between_what_runs_and_what_waits():
    peers = [job(2, step=1, slurm_id="51", state="running"), job(3, step=2, slurm_id="52")]
    peers = [each._replace(in_sequence=True) for each in peers]
    [call] = make_plan(parts_of([job(1, in_sequence=True)], 9), peers).calls
    assert (call.afterany, call.followers) == (["51"], ["52"])


def test_priority_drops_only_behind_a_job_that_was_moved_up():
    def levels(*ids, **fields):
        return list(nice_levels([job(n, step=n, slurm_id=str(n), **fields) for n in ids]))

    assert levels(1, 2, 3) == [0, 0, 0]
    assert levels(3, 1, 2) == [0, 1, 1]
    assert levels(3, 1, 2, in_sequence=True) == [0, 0, 0]
