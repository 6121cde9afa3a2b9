import pytest

STEP = '[[job]]\ncommand = "train {a}"\n'


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ('"1..3"', "1 2 3"),
        ('"-1..1"', "-1 0 1"),
        ('"08..10"', "08 09 10"),
        ('["1..2", 7]', "1 2 7"),
        ("[1e-3, 0.10, true]", "1e-3 0.10 true"),
    ],
)
def test_values_keep_their_spelling(drafts, written, values):
    jobs = drafts(f"{STEP}sweep.a = {written}").jobs
    assert [job.params["a"] for job in jobs] == values.split()


@pytest.mark.parametrize(
    ("sweep", "overrides", "points"),
    [
        ('{ a = [1, 2], b = ["x", "y"] }', {}, "1x 1y 2x 2y"),
        ('[{ a = 1, b = "x" }, { a = 2, b = "y" }]', {}, "1x 2y"),
        ('{ a = [1, 2], b = ["x", "y"] }', {"params": {"a": "9"}}, "9x 9y"),
        ('[{ a = 1, b = "x" }, { a = 2, b = "x" }]', {"keys": {"sweep": {"a": "7..8"}}}, "7x 8x"),
    ],
)
def test_grids_and_listed_points_and_what_flags_make_of_them(drafts, sweep, overrides, points):
    jobs = drafts(f"{STEP}sweep = {sweep}", **overrides).jobs
    assert [job.params["a"] + job.params["b"] for job in jobs] == points.split()


def test_a_flags_axis_reaches_the_steps_that_use_it_or_else_all(drafts):
    def steps(axis):
        jobs = drafts(f'{STEP}[[job]]\ncommand = "plot"', keys={"sweep": {axis: "1..2"}}).jobs
        return [job.step for job in jobs]

    assert (steps("a"), steps("other")) == ([0, 0, 1], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("sweep", "said"),
    [
        ("{ a = [] }", "is empty"),
        ('{ a = "3..1" }', 'write "1..3"'),
        ('{ a = "0.1..0.5" }', "needs two whole numbers"),
        ("[{ a = 1 }, { b = 1 }]", "points 0 and 1 differ in 'a'"),
        ("{ id = [1] }", "{id} is reserved"),
        ("{ a = [1], A = [2] }", "would share"),
        ('{ a = "1..999999", b = "1..999999" }', "999,998,000,001 jobs"),
    ],
)
def test_a_sweep_that_cannot_be_meant_is_refused_at_its_line(refusal, sweep, said):
    message = refusal(f"{STEP}sweep = {sweep}")
    assert message.startswith("q.toml:3: ") and said in message


def test_no_point_runs_twice(refusal):
    assert "'a' has a value twice" in refusal(f'{STEP}sweep.a = ["1..3", 2]')
