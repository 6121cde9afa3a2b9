"""Filter, sort, help, palette, themes, copying and the mouse."""

import pytest

from jobterm.actions.view.job_view import JobView
from jobterm.tui.model.listing import HISTORY, QUEUE, rows_of
from tests.harness import until
from tests.tui.seat import seated, steps

SWEEP = "echo loss={loss}; test {loss} != 0.9\nsweep = { loss = [0.5, 0.001, 0.9] }"


def in_history(seat):
    return [
        row.id for item in seat.main_screen.tables[HISTORY].listing.items for row in rows_of(item)
    ]


@pytest.fixture
def copied(monkeypatch):
    """As over SSH, where only the terminal can take the text."""
    monkeypatch.setenv("SSH_TTY", "/dev/pts/9")
    texts = []
    monkeypatch.setattr("jobterm.tui.app.Console.copy_to_clipboard", lambda _, t: texts.append(t))
    return texts


async def test_filter_and_sort(queue):
    queue(steps(grid=SWEEP, report="true"))
    async with seated() as seat:
        await seat.shows({1: "done", 2: "done", 3: "failed", 4: "done"})
        for text, ids in [("state:failed", [3]), ("loss=1e-3", [2]), ("repo", [4])]:
            await seat.press("/", "ctrl+u", *text, "enter")
            await seat.settles()
            assert in_history(seat) == ids
        await seat.press("/", "ctrl+u", *"state:faild")
        await seat.sees("Did you mean 'failed'")
        await seat.press("escape")
        await seat.sees("filter: repo")
        await seat.press("6", "escape")
        await seat.until(lambda: len(in_history(seat)) == 4)

        await seat.press("S")
        await seat.sees_dialog("lowest loss")
        await seat.press(*"j" * 6, "enter")
        await seat.until(lambda: in_history(seat) == [2, 1, 3, 4])
        await seat.press("3", "S")
        await seat.sees("Queue shows the true order")


async def test_old_history_loads_when_it_is_looked_for(queue, monkeypatch):
    monkeypatch.setattr("jobterm.tui.model.feed._FIRST_HISTORY", 2)
    monkeypatch.setattr("jobterm.tui.model.feed._USUAL_HISTORY", 2)
    async with seated() as seat:
        queue(steps(ancient="true"), name="old.toml")
        await seat.shows({1: "done"})
        queue(steps(a="true", b="true", c="true"))
        await seat.shows({2: "done", 3: "done", 4: "done"})
        await seat.until(lambda: not seat.app.context.store.live_batches())
    async with seated() as seat:
        await seat.sees("History · latest")
        assert "ancient" not in seat.text
        await seat.press("6", "G")
        await seat.sees("ancient", "History · 4 jobs")


async def test_help_follows_the_pane_and_keys_can_be_rebound(jobterm, queue):
    jobterm.configure('[keys]\nhold = "w"')
    queue(steps(a="true"), hold=True)
    async with seated(size=(130, 70)) as seat:
        await seat.sees("w hold")
        await seat.press("?")
        await seat.sees_dialog("In a list of jobs", "Hold or release")
        await seat.press("escape", "l", "?")
        await seat.sees_dialog("In the log", "Jump to the first error")
        await seat.press("escape", "escape", "h", "4")
        await seat.sees("No cluster is open")
        await seat.press("u")
        await seat.sees("There is nothing to undo")
        await seat.press("z")
        await seat.no_longer_sees("History")
        await seat.press("z", "shift+tab")
        await seat.sees("History")
        assert seat.row(1).state == "held"
        await seat.press("3")
        await seat.run("hold or release")
        await seat.shows({1: "done"})
        await seat.press("@")
        await seat.sees_dialog("Released 1 a.", "There is nothing to undo")


async def test_the_palette_knows_other_words_for_an_action(queue):
    queue(steps(a="true", b="true"), hold=True)
    async with seated() as seat:
        await seat.go_to(2)
        await seat.run("priority")
        await seat.until(lambda: seat.row(2).queue_order < seat.row(1).queue_order)


async def test_the_theme_picker_is_live_and_remembers(jobterm, context):
    (jobterm.config.parent / "themes").mkdir()
    (jobterm.config.parent / "themes" / "mine.toml").write_text("colors.background = '#102030'")
    async with seated() as seat:
        await seat.press("ctrl+t", "j")
        assert seat.app.paint.theme.name == "high-contrast"
        await seat.press("escape")
        assert seat.app.paint.theme.name == "dark"
        await seat.press("ctrl+t", *"j" * 9, "enter")
        await seat.sees("The theme is now mine.")
    async with seated() as seat:
        assert "#102030" in seat.rendered().export_svg()


async def test_without_colour_the_cursor_and_states_still_show(queue, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    queue(steps(a="false", b="true"))
    async with seated() as seat:
        await seat.shows({1: "failed", 2: "done"})
        await seat.go_to(1)
        await seat.sees("▌ ✗ 1 a", "✓ 2 b", "┏━ 6 History")
        styles = [each.style for each in seat.rendered()._record_buffer if each.style]
        colors = {color for style in styles for color in (style.color, style.bgcolor) if color}
        assert not [color for color in colors if not color.is_default]


async def test_copy_id_command_path_and_log_text(queue, copied):
    command = "printf 'one\\ntwo\\nthree\\n' # " + "x" * 400
    queue(steps(a=command))
    async with seated() as seat:
        await seat.shows({1: "done"})
        await seat.go_to(1)
        await seat.sees("three")
        for number, keys in enumerate([["y"], ["y", "j"], ["y", "j", "j"]], 1):
            await seat.press(*keys, "enter")
            await seat.until(lambda number=number: len(copied) == number)
        await seat.press("l", "v", "k", "y")
        await seat.sees("Copied 2 lines")
        await seat.pilot.mouse_down(offset=(3, 2))
        await seat.pilot.hover(offset=(4, 3))
        await seat.pilot.mouse_up(offset=(4, 3))
        await seat.press("y")
        await seat.until(lambda: len(copied) == 5)
        assert copied == ["1", command, seat.row(1).log, "two\nthree", "ne\ntw"]


async def test_copy_takes_the_marked_jobs_log_and_not_the_cursors(queue, copied):
    queue(steps(a="true", b="true"), hold=True)
    async with seated() as seat:
        await seat.press("3", "space", "y", "j", "j", "enter")
        await seat.until(lambda: copied)
        assert (seat.at, copied) == ("2", [seat.row(1).log])


async def test_the_mouse_picks_rows_tabs_and_footer_keys(queue):
    queue(steps(a="true", b="true", grid=SWEEP), hold=True)
    async with seated() as seat:

        async def click(text, **options):
            await seat.sees(text)
            y, line = next(each for each in enumerate(seat.text.splitlines()) if text in each[1])
            await seat.pilot.click(offset=(line.index(text), y), **options)

        await click("2 b ")
        await seat.until(lambda: seat.at == "2" and seat.main_screen.active.pane_id == QUEUE)
        await click("grid ×3", times=2)
        await click("loss=0.001")
        await click("Details")
        await seat.sees("batch       queue, step 2")
        await click("x cancel")
        await click("Yes (y)")
        await seat.shows({4: "cancelled", 3: "held"})


def test_a_board_misses_no_first_job_that_ended_between_two_looks(queue, context):
    job_view = JobView(context)
    job_view.refresh()
    queue(steps(quick="true"))
    until(lambda: not context.store.live_batches())
    job_view.refresh()
    assert job_view.rows["1"].state == "done"
