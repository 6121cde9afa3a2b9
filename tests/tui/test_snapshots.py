"""Each screen against its text in snapshots/. `UPDATE_SNAPSHOTS=1 pytest` rewrites them."""

import os
from contextlib import suppress
from pathlib import Path

import pytest

from tests.tui import still_life
from tests.tui.seat import seated, steps

SNAPSHOTS = Path(__file__).with_name("snapshots")
UPDATE = bool(os.environ.get("UPDATE_SNAPSHOTS"))
# The keys that lead to each screen from the main one, and its last text to arrive.
SCREENS = {
    "main": (["j"], "Epoch 152"),
    "marked": (["3", "g", "enter", "j", "space", "space"], "2 marked"),
    "refused": (["3", "G", "p"], "only running jobs"),
    "log": (["6", "g", "l", "E"], "▶Traceback"),
    "details": (["6", "g", "enter"], "t shows"),
    "plots": (["[", "0"], "▲ 4"),
    "results": (["b"], "▲ 4"),
    "diff": (["b"], "▲ 4", ["j", "d"], "best loss"),
    "gpus": (["1", "z"], "100% ┤"),
    "cluster": (["4", "enter", "j"], "8812_0"),
    "search": (["j", "l", "/", *"loss 0.2", "enter"], "▶Epoch"),
    "commands": (["3", "G", "p", "@"], "Commands and messages"),
    "filter": (["/", *"lr<0.005"], "Queue · no match"),
    "cancel": (["x"], "▶ No"),
    "help": (["?"], "Hold or release"),
    "palette": ([":", *"queue"], "Move up the queue"),
    "themes": (["ctrl+t"], "Ink on paper"),
    "copy": (["j", "y"], "run folder"),
    "sort": (["6", "S"], "lowest acc"),
    "send": (["3", "G", "m"], "Another host"),
    "new": (["n", *"python train.py --lr 0.1"], "$ python train.py"),
    "edit": (["3", "g", "e"], "Nothing is changed yet"),
    "resume": (["6", "g", ":", *"another command", "enter"], "runs again as it was"),
    "open": (["o"], "night.toml"),
    "steps": (["o", *"night.toml", "enter"], "from step"),
    "launch": (["o", *"night.toml", "enter"], "from step", ["j", "enter"], "1 skipped"),
}
WIDE = ("main", "results", "details", "help", "new")


def screen_text(seat):
    return "".join(f"{line.rstrip()}\n" for line in seat.text.splitlines())


async def matches(seat, name):
    width, height = seat.app.size
    path = SNAPSHOTS / f"{name}-{width}x{height}.txt"
    if UPDATE:
        await seat.pilot.pause(1)
        path.write_text(screen_text(seat))
    with suppress(AssertionError):
        await seat.until(lambda: screen_text(seat) == path.read_text(), patience=20)
    assert screen_text(seat) == path.read_text()


async def go_through(seat, route):
    await seat.sees("RTX 3080 Ti", "152/200", "done after 22:05")
    await seat.press("2", "g")
    for keys, text in zip(route[::2], route[1::2], strict=True):
        await seat.press(*keys)
        await seat.sees(text)


@pytest.fixture
def still(cards, context, jobterm, monkeypatch):
    still_life.stop_the_clock(monkeypatch)
    cards.install("24564 18600 97 NVIDIA RTX 4090", "12288 9200 92 NVIDIA RTX 3080 Ti")
    commands = {name: f"python {name}.py\ngpus = 0" for name in ("prepare", "train", "report")}
    jobterm.write("night.toml", steps("order = 'sequence'", **commands))


@pytest.mark.parametrize(
    ("name", "size"), [*((n, (80, 24)) for n in SCREENS), *((n, (250, 70)) for n in WIDE)]
)
async def test_screen(still, context, name, size):
    still_life.fill(context)
    async with seated(size=size) as seat:
        await go_through(seat, SCREENS[name])
        await matches(seat, name)


async def test_the_first_screen_and_a_login(still):
    async with seated(size=(80, 24)) as seat:
        await seat.sees("No jobs yet", "RTX 3080 Ti")
        await matches(seat, "welcome")
        question = "(me@cluster) Verification code:"
        ask = seat.app.prompter.ask
        seat.app.background("login", lambda: ask(question, secret=True), print)
        await seat.sees_dialog(question)
        await seat.type("123")
        await matches(seat, "login")
