"""Moving jobs, and a cursor that stays on its job."""

import re

from jobterm.actions.view.job_view import JobView
from jobterm.tui.model.listing import HISTORY, QUEUE, rows_of
from tests.harness import blocked_on
from tests.tui.seat import seated, steps


def stored_order(context):
    job_view = JobView(context)
    job_view.refresh()
    return [row.id for row in job_view.order.waiting]


def shown_order(seat):
    return [
        row.id for item in seat.main_screen.tables[QUEUE].listing.items for row in rows_of(item)
    ]


async def test_moves_show_at_once_land_as_typed_and_are_undone(queue, context):
    queue(steps(a="true", b="true", c="true", d="true", e="true"), hold=True)
    async with seated() as seat:

        async def gives(keys, order):
            await seat.press(*keys)
            await seat.settles()
            assert shown_order(seat) == stored_order(context) == order
            assert re.findall(r"◆ (\d) ", seat.text) == list(map(str, order))

        await seat.go_to(1)
        with context.store.locked():
            await seat.press("J", "J", "J")
            assert shown_order(seat) == [2, 3, 4, 1, 5]
        await gives("K", [2, 3, 1, 4, 5])
        assert seat.at == "1"
        await gives("B", [2, 3, 4, 5, 1])
        await seat.press("J")
        await seat.sees("the bottom of the queue already")
        await gives("T", [1, 2, 3, 4, 5])
        await gives("u", [2, 3, 4, 5, 1])
        await gives(["g", "j", "space", "j", "space", "T"], [3, 5, 2, 4, 1])
        await gives("J", [2, 3, 5, 4, 1])
        await gives("uu", [2, 3, 4, 5, 1])


async def test_a_folded_sweep_moves_and_is_passed_as_one(queue, context):
    queue(steps(a="true", grid="true {n}\nsweep = { n = '1..3' }", z="true"), hold=True)
    async with seated() as seat:
        for keys, order in [
            (["3", "g", "J"], [2, 3, 4, 1, 5]),
            (["g", "J"], [1, 2, 3, 4, 5]),
            (["enter", "j", "J"], [1, 3, 2, 4, 5]),
            (["T"], [2, 1, 3, 4, 5]),
        ]:
            await seat.press(*keys)
            await seat.settles()
            assert shown_order(seat) == stored_order(context) == order
        assert seat.at == "2"


async def test_two_consoles_and_the_cli_agree_and_each_cursor_keeps_its_job(jobterm, queue):
    queue(steps(a="true", b=blocked_on("go"), c="true"), hold=True)
    async with seated() as one, seated() as two:
        await one.go_to(2)
        await two.go_to(3)
        await two.press("T")
        await one.until(lambda: shown_order(one) == [3, 1, 2])
        assert one.at == "2"
        jobterm("release", 2)
        await one.shows({2: "running"})
        await two.shows({2: "running"})
        assert (one.at, two.at) == ("2", "3")
        jobterm.write("go")
        await one.shows({2: "done"})
        assert (one.at, one.main_screen.active.pane_id) == ("2", HISTORY)


async def test_a_key_does_not_hit_the_row_that_slid_under_the_cursor(
    jobterm, queue, context, monkeypatch
):
    monkeypatch.setattr("jobterm.tui.widgets.cursor._REACTION", 1000)
    queue(steps(a="true", b="true"), hold=True)
    async with seated() as seat:
        await seat.press("/", *"state:held", "enter")
        await seat.go_to(1)
        jobterm("cancel", 1)
        await seat.until(lambda: seat.at == "2")
        await seat.press("h")
        await seat.sees("Another job has just moved under the cursor")
        assert context.store.get(2).state == "held"
        await seat.press("g", "h")
        await seat.shows({2: "done"})


async def test_panes_keep_the_first_job_and_the_newest_ending_in_view(jobterm, queue):
    jobterm.write("same.log", "another job's words")
    queue(steps(a="true\nlog = 'same.log'", b="true", c="true"), hold=True)
    async with seated(size=(80, 24)) as seat:
        await seat.press("3", "n", *"true {n}")
        await seat.fill("Flags", "--sweep n=1,2 --hold")
        await seat.press("enter")
        await seat.sees("◆ 1 a", "true ×2")
        for job_id in (2, 3, 1):
            jobterm("cancel", job_id)
            await seat.shows({job_id: "cancelled"})
            assert seat.main_screen.tables[HISTORY].current.id == job_id
        await seat.press("6")
        await seat.sees("There is no log.")


async def test_undoing_the_move_of_a_job_that_has_gone_says_why(jobterm, queue):
    queue(steps(a="true", b="true"), hold=True)
    async with seated() as seat:
        await seat.press("3", "J")
        await seat.settles()
        jobterm("cancel", 1, 2)
        await seat.press("u")
        await seat.sees("What was moved is no longer waiting.")
