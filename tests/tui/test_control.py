"""Cancel, hold, pause, signal and undo."""

from textual import events

from tests.harness import blocked_on
from tests.tui.seat import seated, steps

FOREVER = blocked_on("never")


async def test_cancel_names_its_jobs_and_defaults_to_no(queue, context):
    queue(steps(first=FOREVER, second=FOREVER, third=FOREVER))
    async with seated() as seat:
        await seat.shows({1: "running", 2: "running", 3: "running"})
        await seat.go_to(1)
        await seat.press("x")
        await seat.sees_dialog("Cancel 1 first?", "▶ No")
        await seat.press("enter")
        await seat.settles()
        assert not context.store.get(1).attempt.stop

        await seat.press("space", "j", "space", "x")
        await seat.sees_dialog("Cancel 2 jobs?", "1 first", "3 third")
        await seat.press("y")
        await seat.shows({1: "cancelled", 2: "running", 3: "cancelled"})
        await seat.go_to(3)
        await seat.press("x")
        await seat.sees("Job 3 is cancelled: there is nothing left to cancel.")


async def test_a_second_cancel_kills_a_job_that_ignores_the_first(jobterm, queue):
    jobterm.configure(local="grace = '10m'")
    queue(steps(stubborn=f"trap '' TERM; echo ready; {FOREVER}"))
    async with seated() as seat:
        await seat.sees("│ ready")
        await seat.press("2", "x", "y")
        await seat.sees("being cancelled")
        await seat.press("x")
        await seat.sees_dialog("Kill 1 stubborn?")
        await seat.press("y")
        await seat.shows({1: "cancelled"})


async def test_hold_toggles_and_undo_restores_only_what_it_changed(queue, context):
    queue(steps("wait_for = [{ file = 'never' }]", a="true", b="true"))
    async with seated() as seat:
        await seat.go_to(1)
        await seat.press("h")
        await seat.shows({1: "held", 2: "queued"})
        await seat.press("ctrl+a", "h")
        await seat.shows({1: "held", 2: "held"})
        await seat.press("u")
        await seat.shows({1: "held", 2: "queued"})
        await seat.press("escape", "g", "h", "h", "h")
        await seat.settles()
        assert context.store.get(1).state == "queued"
        await seat.press("u")
        await seat.shows({1: "held"})


async def test_undo_goes_further_back_each_time(queue, context):
    queue(steps("wait_for = [{ file = 'never' }]", a="true", b="true"))
    async with seated() as seat:
        await seat.go_to(1)
        for key in "JhH":
            await seat.press(key)
            await seat.settles()
        for _ in range(4):
            await seat.press("u")
            await seat.settles()
        await seat.sees("There is nothing to undo")
        first, second = context.jobs([1, 2])
        assert (first.state, first.queue_order < second.queue_order, context.draining) == (
            "queued",
            True,
            False,
        )


async def test_pause_signal_and_drain(jobterm, queue, context):
    queue(steps(worker=f"trap 'echo got-usr1' USR1; echo ready; {FOREVER}"))
    async with seated() as seat:
        await seat.sees("│ ready")
        await seat.press("2", "p")
        await seat.shows({1: "paused"})
        await seat.press("u")
        await seat.shows({1: "running"})
        await seat.run("send a signal")
        await seat.press("enter")
        await seat.sees_dialog("Send USR1 to 1 worker?")
        await seat.press("y")
        await seat.sees("got-usr1")

        await seat.press("H", "H")
        await seat.settles()
        assert not context.draining
        await seat.press("H")
        await seat.sees("draining")
        queue(steps(late="true"), name="late.toml")
        await seat.sees("the queue is held")
        await seat.press("H")
        await seat.shows({2: "done"})


async def test_a_sweep_is_one_row_and_keys_work_on_it_or_on_a_point(queue):
    queue(steps(train="true {lr} {seed}\nsweep = { lr = [0.1, 0.2], seed = '1..3' }"), hold=True)
    async with seated() as seat:
        await seat.sees("train ×6", "6 held")
        await seat.press("3", "enter")
        await seat.sees("lr=0.1 seed=1", "lr=0.2 seed=3")
        await seat.press("j", "j", "x", "y")
        await seat.shows({1: "held", 2: "cancelled", 3: "held"})
        await seat.press("3", "left")
        await seat.no_longer_sees("lr=0.2 seed=3")
        await seat.press("g", "h")
        await seat.shows(dict.fromkeys((1, 3, 4, 5, 6), "done") | {2: "cancelled"})
        await seat.sees("5 done  1 cancelled")
        await seat.press("6", "right")
        await seat.sees("lr=0.2 seed=3")
        await seat.press("g", "r")
        await seat.shows({2: "done"})
        assert seat.row(1).attempt == 1


async def test_pasted_text_fires_no_key_and_a_failing_action_is_a_message(queue, context):
    queue(steps(a="true"), hold=True)
    async with seated() as seat:
        await seat.go_to(1)
        seat.app.post_message(events.Paste("hxyq"))
        await seat.press("3")
        await seat.settles()
        assert context.store.get(1).state == "held"

        with open(context.store.layout.job_file(range(1, 2), 1), "w") as file:
            file.write("not = [toml")
        await seat.press("h")
        await seat.sees("job 1 cannot be read")
        await seat.press("q")
    assert seat.app.return_code == 0
