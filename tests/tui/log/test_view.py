"""The log view, on the logs of real jobs."""

import os

from rich.cells import cell_len

from tests.harness import blocked_on
from tests.tui.seat import seated, steps

FOREVER = blocked_on("never")


def append(path, data):
    with open(path, "ab") as log:
        log.write(data)


async def test_follow_scroll_search_and_jump_to_the_first_error(jobterm, queue):
    lines = [f"line {n:05}." for n in range(20_000)]
    lines[7000], lines[9000] = "ValueError: the first", "ValueError: the second"
    lines[100], lines[15_000] = "a Needle, early", "a needle, late"
    jobterm.write("text", "\n".join(lines) + "\n")
    queue(steps(job=f"cat text; {FOREVER}"))
    async with seated(size=(80, 24)) as seat:
        await seat.sees("line 19999.", "following")
        await seat.press("l", "k")
        append(seat.row(1).log, b"written later\n")
        await seat.until(
            lambda: seat.main_screen.inspector.log.window.page.lines[-1].raw[:7] == b"written"
        )
        assert "written later" not in seat.text
        await seat.press("f")
        await seat.sees("written later", "following")
        await seat.press("pageup", "pageup", "pagedown")
        await seat.sees("line 19970.", "scrolled to")

        await seat.press("/", *"needle", "enter")
        await seat.sees("▶a needle, late")
        await seat.press("n")
        await seat.sees("▶a Needle, early")
        await seat.press("n")
        await seat.sees("No 'needle' further back")
        await seat.press("N")
        await seat.sees("▶a needle, late")
        await seat.press("E")
        await seat.sees("▶ValueError: the first")
        await seat.press("g")
        await seat.sees("line 00000.")
        await seat.press("/", *"line 16000.", "enter")
        await seat.sees("▶line 16000.")
        await seat.press("/", *"haystack", "enter")
        await seat.sees("No 'haystack' in this log")
        await seat.press("G")
        await seat.sees("written later")
        await seat.press("escape", "escape")
        await seat.sees("2 Running")


async def test_it_survives_absence_truncation_bars_escapes_and_binary(jobterm, queue):
    name = "[/a] [b]漢字🎉"
    queue(f"[[job]]\nname = '{name}'\ncommand = '{FOREVER}'\nwatch = ['own.log']", hold=True)
    async with seated() as seat:
        await seat.sees(name, "Not started: held by you")
        await seat.press("3", "h")
        await seat.sees("The log is empty.")
        log = seat.row(1).log
        append(log, b"\x1b[2J\x1b]0;title\x07\x1b[31mred [bold]\x1b[0m \xff\x00\n")
        append(log, "10%|#\r50%|###\r90%|#####\n日本語👩‍🔬\t[/x]\n".encode())
        await seat.sees("red [bold] ��", "90%|#####", "日本語")
        assert "50%|" not in seat.text and "title" not in seat.text
        assert {cell_len(line) for line in seat.text.splitlines()} == {130}
        red = next(s for s in seat.rendered()._record_buffer if s.text.startswith("red [bold]"))
        assert red.style.color.get_truecolor().red > 2 * red.style.color.get_truecolor().green

        os.truncate(log, 0)
        append(log, b"start " + b"." * 150 + b" far-end\n")
        await seat.sees("far-end")
        await seat.no_longer_sees("日本語")
        await seat.press("l", "w")
        await seat.no_longer_sees("far-end")
        await seat.press(*["right"] * 5)
        await seat.sees("far-end")
        await seat.press(*["left"] * 5)
        await seat.no_longer_sees("far-end")

        await seat.press("a")
        await seat.sees_dialog("own.log")
        await seat.press("j", "enter")
        await seat.sees("There is no log yet.")
        jobterm.write("own.log", "from the job's own file\n")
        await seat.sees("from the job's own file")


async def test_a_huge_log_opens_at_its_end_and_a_flood_leaves_memory_bounded(jobterm, queue):
    queue(steps(big=f"{blocked_on('flood')}; seq 1 1000000000; {FOREVER}"))
    async with seated() as seat:
        await seat.sees("The log is empty.")
        log = seat.row(1).log
        os.truncate(log, 10 << 30)
        append(log, b"\nthe last of ten gigabytes\n")
        await seat.press("l")
        await seat.sees("the last of ten gigabytes")
        os.truncate(log, 0)
        jobterm.write("flood")
        window = seat.main_screen.inspector.log.window
        await seat.until(lambda: 5 << 20 < window.page.size < 10 << 30)
        assert len(window.page.lines) <= 3000
        await seat.press("x", "y")
        await seat.shows({1: "cancelled"})
        os.truncate(log, 0)
