import pytest

from jobterm.core.machine import GpuProcess
from jobterm.core.policy.forecast import forecast
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, plan
from tests.core.policy.rows import MACHINE, rows


def decided(*jobs, machine=MACHINE):
    made = plan(Order(rows(*jobs)), Facts("here", {"": machine}))
    return dict(made.starts), made.reasons


def test_a_job_with_many_cpus_keeps_its_place_and_gpu_jobs_go_past():
    starts, reasons = decided({"state": "running"}, {"cpus": 2}, {}, {"gpus": 1})
    assert starts == {4: (0,)}
    assert reasons == {2: "needs 2 CPUs; 1 of 2 free", 3: "2 j2 is first in line for CPUs"}


def test_memory_is_shared_out():
    starts, reasons = decided({"memory": 6144}, {"memory": 4096})
    assert (list(starts), reasons) == ([1], {2: "needs 4G of memory; 2G free"})


def test_no_gpu_idles_for_a_job_that_waits_on_someone_elses_process():
    taken = MACHINE.gpus[0]._replace(processes=(GpuProcess(5, 100, "other"),))
    machine = MACHINE._replace(gpus=(taken, MACHINE.gpus[1]))
    assert decided({"gpus": 2}, {"gpus": 1}, machine=machine)[0] == {2: (1,)}


def test_sharers_are_packed_so_that_a_whole_gpu_stays_free():
    sharer = {"gpus": 1, "gpu_memory": 8000}
    assert decided(sharer, sharer, {"gpus": 1})[0] == {1: (0,), 2: (0,), 3: (1,)}


def test_a_step_that_was_moved_up_does_not_block_the_one_that_it_needs():
    first, second = (
        {"in_sequence": True},
        {"in_sequence": True, "after_steps": (0,), "queue_order": 0},
    )
    assert decided(first, second) == ({1: ()}, {2: "after j1"})


def test_another_machines_job_is_never_started():
    starts, reasons = decided({"machine": "there", "machine_name": "ws2"})
    assert (starts, reasons) == ({}, {1: "queued on ws2, which alone can start it"})


def test_the_forecast_plays_a_sweep_forward_at_its_running_points_pace():
    point = {"step": 0, "gpus": 1}
    running = point | {"state": "running", "started": 900, "remaining": 200}
    queue = rows(running | {"gpu_ids": (0,)}, running | {"gpu_ids": (1,)}, point, point, point)
    assert forecast(queue, Facts("here", {"": MACHINE}), 1000).done_by == 1000 + 200 + 2 * 300


def test_there_is_no_forecast_where_a_length_is_unknown():
    assert forecast(rows({}), Facts("here", {"": MACHINE}), 0).done_by is None


def test_a_job_gets_at_most_one_mig_slice():
    slices = tuple(gpu._replace(uuid=f"MIG-{gpu.number}") for gpu in MACHINE.gpus)
    starts, reasons = decided({"gpus": 2}, {"gpus": 1}, machine=MACHINE._replace(gpus=slices))
    assert starts == {2: (0,)} and "only one MIG slice" in reasons[1]


@pytest.mark.parametrize("started", [{1}, {1, 2}, {2}, {1, 2, 3}, {4}, {1, 4}])
@pytest.mark.parametrize("last_place", [4, 0])
def test_an_order_built_on_the_last_one_is_that_of_a_fresh_one(started, last_place):
    before = rows({}, {}, {"cpus": 2}, {})
    before[4] = before[4]._replace(queue_order=last_place)
    after = before | {key: before[key]._replace(state="running") for key in started}
    built, fresh = Order(after, (), Order(before)), Order(after)
    assert (built.waiting, built.alike) == (fresh.waiting, fresh.alike)


@pytest.mark.parametrize("state", ["queued", "running"])
def test_a_point_that_left_its_pool_for_a_scheduler_keeps_a_place_under_max_parallel(state):
    point = {"step": 0, "max_parallel": 1}
    moved = point | {"remote": "cluster", "backend": "slurm", "state": state}
    assert "at most 1" in decided(moved, point | {"pool": "lab"})[1][2]
