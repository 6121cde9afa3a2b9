import math

from hypothesis import given, settings
from hypothesis import strategies as st
from textual.geometry import Region

from jobterm.tui.render.layout import SizeRequest, arrange
from jobterm.tui.render.plot import Curve, plot
from jobterm.tui.render.text import fit, safe, sparkline, unstyled, width_of, wrap

seeded = settings(derandomize=True, max_examples=100, deadline=None)


@seeded
@given(st.text(), st.text(), st.integers(0, 30))
def test_any_text_fits_its_cells_exactly(first, second, width):
    assert width_of(fit([(first, ""), (second, "bad")], width)) == width


def test_names_stay_text():
    assert safe("[/a] \x1b[31mred\x1b[0m\n語\u202e👩\u200d🔬") == "[/a] red↵語👩🔬"


def test_wrapping_breaks_at_spaces():
    assert [unstyled(line) for line in wrap("one two three\nfour", 8)] == [
        "one two",
        "three",
        "four",
    ]


def test_a_sparkline_keeps_the_newest_values():
    assert sparkline([1, 0, 0.5, 1], 3) == "▁▃▆"
    assert sparkline([1], 3) == "  ▆"


@seeded
@given(
    st.integers(20, 260),
    st.integers(12, 80),
    st.lists(st.builds(SizeRequest, st.integers(0, 500), st.booleans()), min_size=4, max_size=7),
    st.booleans(),
)
def test_panes_tile_the_screen(width, height, requests, reading):
    area = Region(0, 1, width, height)
    gpus, lists, inspector = arrange(area, requests[0], requests[1:], reading)
    regions = [place.region for place in (gpus, *lists, inspector)]
    assert all(area.contains_region(region) for region in regions if region.area)
    assert sum(region.area for region in regions) == area.area


def test_empty_panes_shrink_to_their_title():
    lists = arrange(
        Region(0, 1, 80, 22),
        SizeRequest(2),
        [SizeRequest(0), SizeRequest(90, True), SizeRequest(1)],
        False,
    ).lists
    assert [place.region.height for place in lists] == [1, 10, 2]


@seeded
@given(st.lists(st.tuples(st.integers(0, 10**6), st.floats())), st.booleans())
def test_any_curve_stays_inside_its_pane(points, log_scale):
    lines = plot([Curve("a", points), Curve("b", [(1, 1)])], 40, 12, log_scale)
    assert len(lines) <= 12
    assert all(width_of(line) <= 40 for line in lines)


def test_thinning_a_long_curve_keeps_its_spike():
    points = [(x, 99.0 if x == 4321 else math.exp(-x)) for x in range(10_000)]
    labels = [unstyled(line).split()[0] for line in plot([Curve("loss", points)], 40, 12)[:2]]
    assert max(float(label) for label in labels if label != "│") > 70
