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

_WIDEST = 2000


def picture(svg):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.svg"), Path(folder, "out.png")
        source.write_text(svg)
        converter = HERE.parent / "tests" / "testbed" / "svg2png.py"
        subprocess.run([sys.executable, converter, source, target], check=True)
        image = Image.open(target).convert("RGBA")
    image = Image.alpha_composite(Image.new("RGBA", image.size, "#292929"), image).convert("RGB")
    image.thumbnail((_WIDEST, _WIDEST), Image.Resampling.LANCZOS)
    return image


def with_few_colors(image):
    return image.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


async def screen(seat, *keys, showing=()):
    await seat.press(*keys)
    await seat.settles()
    await seat.sees(*showing)
    await seat.pilot.pause(0.4)
    return seat.app.export_screenshot()


async def stills(seat):
    shots = {}
    await seat.until(lambda: (seat.row(3).progress or 0) > 0.15, patience=120)
    shots["console"] = await screen(seat, "2", "g", "j", showing=["done by", "Epoch"])
    shots["cluster"] = await screen(seat, "4", "enter", "j", showing=["seed=1", "Epoch"])
    shots["overview"] = await screen(seat, "C", showing=["FREE GPUS", "USER"])
    await seat.press("escape", "left")
    shots["results"] = await screen(seat, "2", "g", "b", showing=["loss"])
    await seat.press("escape")
    await seat.go_to(2)
    shots["failure"] = await screen(seat, "enter", showing=["FloatingPointError", "exit code"])

    await seat.pilot.resize_terminal(250, 70)
    shots["wide"] = await screen(seat, "2", "g", showing=["▲ 4"])
    await seat.pilot.resize_terminal(80, 24)
    await seat.press("[", "2", "j")
    shots["small"] = await screen(seat, showing=["Epoch"])

    await seat.pilot.resize_terminal(110, 30)
    shots["gpus"] = await screen(seat, "1", "z", showing=["pid "])
    await seat.press("escape")
    seat.app.use_theme(load_theme("light", ""))
    await seat.press("n", *"python train.py --lr {lr} --seed {seed}")
    for label, text in {"GPUs": "1", "Sweep": "lr=1e-3,3e-4 seed=1..5"}.items():
        await seat.fill(label, text)
    shots["launch"] = await screen(seat, showing=["10 queued"])
    await seat.press("escape")
    seat.app.use_theme(load_theme("dark", ""))
    return shots


async def frames(seat):
    """Each with the milliseconds that it stays."""
    await seat.pilot.resize_terminal(120, 30)
    script = [
        (["2", "g", "j"], [], 1500),
        (["k", "["], ["▲ 4"], 2200),
        (["]", "3", "G"], [], 900),
        (["K"], [], 700),
        (["K"], [], 900),
        (["h"], ["held"], 1200),
        (["u"], ["Released"], 1200),
        (["4", "enter", "j"], ["Epoch"], 1800),
        (["left", "6", "g"], ["Traceback"], 2200),
        (["2", "g", "j", "x"], ["▶ No"], 1800),
        (["n", "o"], ["tonight.toml"], 900),
        ([*"tonight.toml", "enter"], ["from step"], 1500),
        (["j", "enter"], ["Will be"], 2200),
    ]
    return [(await screen(seat, *keys, showing=texts), stay) for keys, texts, stay in script]


async def record():
    async with seated("cluster", size=(130, 34)) as seat:
        return await stills(seat), await frames(seat)


def main():
    with staged():
        shots, film = asyncio.run(record())
    for name, svg in shots.items():
        with_few_colors(picture(svg)).save(HERE / f"{name}.png", optimize=True)
    first, *rest = (with_few_colors(picture(svg)) for svg, _ in film)
    stays = [stay for _, stay in film]
    first.save(HERE / "console.gif", save_all=True, append_images=rest, duration=stays, loop=0)


if __name__ == "__main__":
    main()
