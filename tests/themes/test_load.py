import pytest

from jobterm.core.errors import BadInput
from jobterm.themes.load import ROLES, load_theme, theme_files

COLORED = ["dark", "light", "high-contrast", "colour-blind"]
INKS = ["text", "muted", "accent", "good", "warn", "bad", "mark"]
# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
COLOR_BLINDNESS = {
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
}


def linear(color):
    parts = [int(color[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    return [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]


def weighted(weights, color):
    return sum(weight * part for weight, part in zip(weights, linear(color), strict=True))


def contrast(*colors):
    low, high = sorted(weighted((0.2126, 0.7152, 0.0722), color) + 0.05 for color in colors)
    return high / low


def test_every_built_in_theme_is_whole(tmp_path):
    assert set(theme_files(str(tmp_path))) == {*COLORED, "terminal"}
    for name in theme_files(str(tmp_path)):
        theme = load_theme(name, str(tmp_path))
        assert set(theme.colors) == set(ROLES)
        assert theme.series and theme.description


@pytest.mark.parametrize("name", COLORED)
def test_text_has_enough_contrast_on_every_background(name, tmp_path):
    colors = load_theme(name, str(tmp_path)).colors
    least = 7 if name == "high-contrast" else 4.3
    for ink in INKS:
        for paper in ("background", "surface", "cursor"):
            assert contrast(colors[ink], colors[paper]) >= least, (ink, paper)


@pytest.mark.parametrize("kind", COLOR_BLINDNESS)
def test_good_and_bad_stay_apart_for_the_colour_blind(kind, tmp_path):
    colors = load_theme("colour-blind", str(tmp_path)).colors
    good, bad = (
        [weighted(row, colors[r]) for row in COLOR_BLINDNESS[kind]] for r in ("good", "bad")
    )
    assert sum(abs(one - other) for one, other in zip(good, bad, strict=True)) > 0.6


def test_a_users_theme_needs_only_what_differs(tmp_path):
    (tmp_path / "mine.toml").write_text('dark = false\n[colors]\naccent = "#123456"\n')
    theme = load_theme("mine", str(tmp_path))
    assert theme.colors == load_theme("light", str(tmp_path)).colors | {"accent": "#123456"}


def test_a_users_theme_may_hide_a_built_in_one(tmp_path):
    (tmp_path / "dark.toml").write_text('[colors]\naccent = "red"\n')
    assert load_theme("dark", str(tmp_path)).colors["accent"] == "red"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dark = ", "mine.toml"),
        ('colours = "x"', "Did you mean 'colors'"),
        ('dark = "yes"', "wrong type"),
        ('[colors]\nacent = "#000000"', "Did you mean 'accent'"),
        ('[colors]\naccent = "#12"', "not a colour"),
        ("series = [1]", "not a colour"),
        ('extends = "ligt"', "Did you mean 'light'"),
        ('extends = "mine"', "leads back"),
    ],
)
def test_a_bad_theme_file_names_the_mistake(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        load_theme("mine", str(tmp_path))


def test_an_unknown_theme_names_the_nearest(tmp_path):
    with pytest.raises(BadInput, match="Did you mean 'dark'"):
        load_theme("drak", str(tmp_path))
