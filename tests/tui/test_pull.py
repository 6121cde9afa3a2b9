"""Pulling from the console."""

from tests.tui.seat import seated, steps


async def test_the_palette_pulls_all_that_a_frozen_job_wrote(jobterm, queue):
    queue(steps(frozen="echo 7 > score.txt\nsnapshot = true"))
    async with seated() as seat:
        await seat.shows({1: "done"})
        await seat.go_to(1)
        await seat.run("Pull all")
        await seat.sees("Pulled 1 file")
    assert jobterm.read("score.txt") == "7\n"
