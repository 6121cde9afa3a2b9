"""Remakes every picture in this folder from the real console: `make screenshots`.

It needs the test bed, and what tests/testbed/svg2png.py names.
"""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from jobterm.themes.load import load_theme  # noqa: E402
from screenshots.stage import staged  # noqa: E402
from tests.tui.seat import seated  # noqa: E402

_SIZE = (136, 38)


def picture(svg):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.svg"), Path(folder, "out.png")
        source.write_text(svg)
        converter = HERE.parent / "tests" / "testbed" / "svg2png.py"
        subprocess.run([sys.executable, converter, source, target], check=True)
        image = Image.open(target).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "#292929"), image).convert("RGB")


def with_few_colors(image, colors=64):
    return image.quantize(colors, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


async def screen(seat, *keys, showing=()):
    await seat.press(*keys)
    await seat.settles()
    await seat.sees(*showing)
    await seat.pilot.pause(0.4)
    return seat.app.export_screenshot()


def key_of(seat, name):
    return min(row.id for row in seat.main_screen.view_model.rows.values() if row.name == name)


async def stills(seat):
    shots = {}
    await seat.until(lambda: (seat.row(key_of(seat, "train")).progress or 0) > 0.1, patience=120)
    await screen(seat, "R", showing=["@cluster", "0 of 2 free"])
    await seat.no_longer_sees("Refreshing")
    shots["console"] = await screen(seat, "2", "g", "j", showing=["Epoch"])
    shots["overview"] = await screen(seat, "4", "C", showing=["FREE GPUS", "USER", "│ pool "])
    await screen(seat, "escape", "6", "g", "b", showing=[" pruned   ●"])
    shots["results"] = await screen(seat, "L", showing=["· log"])
    await seat.press("escape")
    await seat.go_to(key_of(seat, "too-fast"))
    shots["failure"] = await screen(
        seat, "enter", showing=["FloatingPointError", "Traceback", "command"]
    )

    await seat.pilot.resize_terminal(160, 40)
    shots["cluster"] = await screen(seat, "4", "g", "enter", "j", showing=["seed=1", "attempt 1"])
    await seat.pilot.resize_terminal(80, 24)
    shots["small"] = await screen(seat, "left", "[", "2", "g", "j", showing=["Epoch"])

    await seat.pilot.resize_terminal(110, 30)
    seat.app.use_theme(load_theme("light", ""))
    await seat.press("n", *"python train.py --lr {lr} --seed {seed}")
    for label, text in {"GPUs": "1", "Sweep": "lr=1e-3,3e-4 seed=1..5"}.items():
        await seat.fill(label, text)
    shots["launch"] = await screen(seat, showing=["10 queued", "would start the first"])
    await seat.press("escape")
    seat.app.use_theme(load_theme("dark", ""))
    return shots


async def frames(seat):
    """Each with the milliseconds that it stays."""
    await seat.pilot.resize_terminal(*_SIZE)
    script = [
        (["2", "g", "j"], ["@cluster"], 3000),
        (["]", "3", "g"], ["local: "], 2800),
        (["2", "g", "j", "m"], ["Move "], 1800),
        (["escape", "6", "g", "]"], [" pruned   ●"], 2500),
        (["b"], ["Results", " pruned   ●"], 0),
        (["L"], ["· log"], 3500),
        (["escape", "]", "4", "g", "enter", "j"], ["Epoch"], 2500),
        (["C"], ["USER", "│ pool "], 2500),
        (["escape", "n"], ["would start the first"], 3000),
    ]
    film = [(await screen(seat, *keys, showing=texts), stay) for keys, texts, stay in script]
    return [(svg, stay) for svg, stay in film if stay]


async def record():
    async with seated("cluster", size=_SIZE) as seat:
        return await stills(seat), await frames(seat)


def main():
    with staged():
        shots, film = asyncio.run(record())
    for name, svg in shots.items():
        with_few_colors(picture(svg)).save(HERE / f"{name}.png", optimize=True)
    first, *rest = (with_few_colors(picture(svg), 32) for svg, _ in film)
    stays = [stay for _, stay in film]
    first.save(HERE / "console.gif", save_all=True, append_images=rest, duration=stays, loop=0)


if __name__ == "__main__":
    main()
