"""Properties of the parsers of units, placeholders, sweeps and job keys."""

import os
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobterm.core import placeholders, units
from jobterm.core.errors import BadInput
from jobterm.core.files.document import Document
from jobterm.core.files.keys import JOB_KEYS, keys_from_flags, parse_key
from jobterm.core.files.sweep import parse_sweep
from jobterm.core.spec import Condition, Container, Spec, Warn, parse_mount

PIECES = [*"019.,:-= @{}$/\n[]\"'", "..", "h", "G", "min", "e", "USR1", "log", "at", "²", "é"]
almost = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=8)
field_names = st.sampled_from([*Condition._fields, *Container._fields, *Warn._fields, "a"])
anything = st.recursive(
    almost | st.integers(-2, 10**20) | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(field_names, inner, max_size=3),
    max_leaves=5,
)


@given(st.integers(0, 10**11))
def test_a_duration_reads_back_as_it_was_spelled(milliseconds):
    spelled = units.spell_duration(milliseconds / 1000)
    assert units.parse_duration(spelled) == pytest.approx(milliseconds / 1000, abs=1e-6)


@given(st.integers(0, 99), st.integers(0, 23), st.integers(0, 59), st.integers(0, 59))
def test_every_spelling_of_a_duration_agrees(d, h, m, s):
    forms = [f"{d}-{h:02}:{m:02}:{s:02}", f"{d * 24 + h}:{m}:{s}", f"{d}d{h}h{m}m{s}s"]
    forms.append(f" {d} Days, {h} hrs {m}min  {s} SEC ")
    assert set(map(units.parse_duration, forms)) == {((d * 24 + h) * 60 + m) * 60 + s}


@given(st.integers(0, 10**9), st.sampled_from(["G", " GB", "gib", " Gi"]))
def test_a_size_reads_back_and_is_never_rounded_down(mib, unit):
    assert units.parse_size(units.spell_size(mib)) == mib
    assert units.parse_size(f"{mib}.5{unit}") == mib * 1024 + 512
    assert 0 <= units.parse_size(f"{mib}k") * 1024 - mib < 1024


@given(st.integers(0, 2**32), st.integers(0, 23), st.integers(0, 59))
def test_a_moment_reads_back_and_a_time_of_day_is_the_next_one(now, hour, minute):
    assert units.parse_moment(units.iso_moment(now), 0) == now
    assert 0 <= units.parse_moment(f"{hour}:{minute:02}", now) - now <= 25 * 3600


braced = st.lists(st.sampled_from([*"{}$:a1 ", "{a}", "{b}", "{{a}}"])).map("".join)


@given(braced, braced)
def test_unknown_names_are_untouched_and_values_are_not_filled_again(text, value):
    assert placeholders.fill(text, {"other": value}) == text
    filled = placeholders.fill("<{a}|{{a}}|${a}|{b}>", {"a": value, "b": "B"})
    assert filled == f"<{value}|{{a}}|${{a}}|B>"


@given(almost, almost)
def test_a_format_gives_short_text_or_is_refused(form, value):
    with suppress(BadInput):
        assert len(placeholders.fill(f"{{a:{form}}}", {"a": value})) < 3000


ranges = st.tuples(st.integers(-3, 12), st.integers(1, 3)).map(lambda p: range(p[0], sum(p)))


@given(st.dictionaries(st.sampled_from(["a", "b", "m.c"]), ranges), ranges)
def test_a_sweep_is_counted_as_it_expands_and_a_flag_replaces_one_axis(grid, other):
    def parsed(axes):
        return parse_sweep({name: f"{run[0]}..{run[-1]}" for name, run in axes.items()})

    def points(axes):
        return [dict(zip(axes, map(str, each), strict=True)) for each in product(*axes.values())]

    assert parsed(grid).expand() == points(grid) and parsed(grid).size == len(points(grid))
    for sweep in (parsed(grid), parse_sweep(points(grid))):
        changed = sweep.with_axis("a", [other])
        assert changed.size == len(changed.expand()) == len(points(grid | {"a": other}))
        assert all(point in changed.expand() for point in points(grid | {"a": other}))


@given(st.integers(0, 9), st.integers(0, 120))
def test_a_range_keeps_its_leading_zeros(first, more):
    points = parse_sweep({"n": f"{first:03}..{first + more}"}).expand()
    assert [each["n"] for each in points] == [f"{n:03}" for n in range(first, first + more + 1)]


@given(anything)
def test_any_value_of_any_key_is_refused_or_can_be_written_back(value):
    for key in JOB_KEYS:
        try:
            parsed = parse_key(key, value)
        except BadInput as error:
            assert str(error).startswith(key)
        else:
            if key in Spec._fields:
                assert parse_key(key, JOB_KEYS[key].kind.write(parsed)) == parsed


@given(st.lists(almost, min_size=1, max_size=2))
def test_any_text_of_any_flag_is_taken_or_refused_by_name(words):
    for key in JOB_KEYS:
        try:
            assert key in keys_from_flags({key: words})
        except BadInput as error:
            assert str(error).startswith("--" + key.replace("_", "-"))


@given(almost)
def test_any_file_is_read_or_refused_with_its_line(text):
    try:
        assert Document("f", f"a = {text}").where(("a",)) == "f:1"
    except BadInput as error:
        assert 1 <= int(str(error).split(":")[1]) <= text.count("\n") + 1


paths = st.text("ab /.", max_size=5).map(lambda name: os.sep + name)


@given(paths, st.just("") | paths, st.sampled_from(["", "ro", "rw"]))
def test_a_mount_reads_back(source, target, mode):
    written = ":".join(filter(None, (source, target, mode)))
    assert parse_mount(written) == (source, target, mode == "ro")
