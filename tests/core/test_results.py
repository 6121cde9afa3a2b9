import math

import pytest

from jobterm.core import results
from jobterm.core.arguments import arguments_of, with_setting
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.rows import row_of
from jobterm.core.spec import Spec
from jobterm.core.tables import Table, as_latex, as_markdown


def entries(*commands, metrics=None):
    jobs = (
        Job(n, "train", "done", batch_id=n, spec=Spec(command), metrics=(metrics or {}).get(n, {}))
        for n, command in enumerate(commands, 1)
    )
    return results.entries_of([row_of(job) for job in jobs])


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("python -u t.py --lr 1e-3 --wd=-0.1 --amp", {"lr": "1e-3", "wd": "-0.1", "amp": "true"}),
        ("t --shift -1 -b 32 -c a.yaml", {"shift": "-1", "b": "32"}),
        (
            "LR=1 t +opt.lr=2 --multirun 'x=a b'",
            {"LR": "1", "opt.lr": "2", "multirun": "true", "x": "a b"},
        ),
        ('t --a 1 \\\n --b "it\'s"; echo --c | tee log', {"a": "1", "b": "it's", "c": "true"}),
        ("t --set 1 --set 2 # it's --x", {"set": "1 2", "x": "true"}),
    ],
)
def test_the_settings_of_a_command(command, settings):
    assert arguments_of(command).settings == settings


def test_a_setting_is_changed_in_place_and_stays_data():
    assert with_setting("t --bs 64 >log;x", "bs", "$(a)") == "t --bs '$(a)' >log;x"
    assert with_setting(("t", "a.b=1", "--amp"), "a.b", "2 3") == ("t", "a.b=2 3", "--amp")
    assert with_setting("t --amp", "amp", "false") is None


def test_settings_are_columns_only_where_jobs_differ():
    long = "--same " + "x" * 400
    found = entries(
        f"sh t a.yml {long} --lr 1 --out {{run_dir}}",
        f"sh t a.yml {long} --lr 2 --amp --out {{id}}",
        f"sh t b.yml {long} --lr 2 --out {{run_dir}}",
    )
    assert [entry.params for entry in found] == [
        {"lr": "1", "args": "a.yml"},
        {"lr": "2", "amp": "true", "args": "a.yml"},
        {"lr": "2", "args": "b.yml"},
    ]


@pytest.mark.parametrize(
    ("commands", "ids"),
    [
        ("--seed 1 --lr 1, --seed 2 --lr 1, --seed 1 --lr 2", [[1, 2], [3]]),
        ("--seed 1 --out a, --seed 2 --out b", [[1, 2]]),
        ("--seed 1 --model a, --seed 2 --model b", [[1], [2]]),
        ("--seed 1, --seed 2 --amp", [[1], [2]]),
        ("--lr 1, --lr 2, --lr 1", [[1, 3], [2]]),
        ("--n 1, --n 2", [[1, 2]]),
    ],
)
def test_a_mean_is_over_jobs_that_differ_only_in_their_seed(commands, ids):
    groups = results.over_seeds(entries(*(f"t {each}" for each in commands.split(", "))))
    assert [[row.id for row in group.jobs] for group in groups] == ids


def test_no_mean_is_taken_over_a_grid_without_seeds():
    with pytest.raises(BadInput, match="--group-by a"):
        results.over_seeds(entries("t a=1 b=1", "t a=2 b=2"))


@pytest.mark.parametrize(("descending", "ids"), [(False, [4, 2, 1, 3]), (True, [2, 4, 1, 3])])
def test_a_diverged_run_never_wins(descending, ids):
    metrics = {1: {"eval/loss": math.nan}, 2: {"eval_loss": 10}, 4: {"eval/loss": 9}}
    column = results.Column("eval/loss", "metric")
    found = results.in_order(entries(*"tttt", metrics=metrics), column, descending=descending)
    assert [entry.jobs[0].id for entry in found] == ids


def test_text_stays_text_in_tables_for_papers():
    table = Table(["a_b"], [["[x]|*y*_ 5% \\z{"]])
    assert as_markdown(table).splitlines()[::2] == ["| a_b |", r"| \[x]\|\*y\*\_ 5% \\z{ |"]
    assert r"{[}x]\textbar{}{*}y{*}\_ 5\% \textbackslash{}z\{ \\" in as_latex(table)
