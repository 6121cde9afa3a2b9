"""Seeded random keys and sizes. `seated` fails on any error that the console did not expect."""

import random

import pytest
from rich.cells import cell_len

from jobterm.tui.action_table import ACTIONS
from jobterm.tui.screens.dialogs import Dialog
from tests.tui.seat import seated, steps

# Random text must not become a command or a host's name, nor reach the clipboard.
LEFT_OUT = {"launch", "edit", "remote", "copy"}
KEYS = [
    action.keys[0]
    for action in ACTIONS
    if action.keys
    and action.module not in LEFT_OUT
    and action.name not in ("quit", "palette", "help", "command_log")
]
SIZES = [(80, 24), (250, 70), (120, 20), (40, 10), (10, 3), (115, 45)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1])
async def test_no_keys_at_any_size_break_it(queue, seed):
    assert {action.module for action in ACTIONS} >= LEFT_OUT
    dice = random.Random(seed)
    noisy = "seq -f 'Epoch %g/90 loss=0.{n}' 80; sleep 0.{n}; test {n} != 3\nsweep = { n = '1..6' }"
    waits = "true {n}\nsweep = { n = '1..4' }\nwait_for = [{ file = 'never' }]"
    queue(steps(noisy=noisy, waits=waits, late="true\nafter = ['waits']", long="sleep 200"))
    async with seated() as seat:
        for _ in range(400):
            if isinstance(seat.app.screen, Dialog):
                await seat.press(dice.choice(["y", "j", "enter", "escape"]))
            elif dice.random() < 0.03:
                await seat.pilot.resize_terminal(*dice.choice(SIZES))
                await seat.pilot.pause()
                assert {cell_len(line) for line in seat.text.splitlines()} == {seat.app.size.width}
            else:
                await seat.press(dice.choice(KEYS))
        await seat.settles()
