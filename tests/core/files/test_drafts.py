"""The jobs that a file's steps make, with the config and the flags laid over them."""

import pytest


def steps(*afters, top=""):
    """Steps named a, b and so on, of four lines each. The last line is `after`."""
    return top + "".join(
        f"[[job]]\nname = '{name}'\ncommand = 'true'\nafter = {after}\n"
        for name, after in zip("abc", afters, strict=False)
    )


def test_flags_beat_the_step_then_the_files_defaults_the_remotes_and_the_configs(drafts):
    def layer(name, letters):
        return "env = { " + ", ".join(f"{letter} = '{name}'" for letter in letters) + " }"

    config = f"[defaults]\n{layer('config', 'ABCDE')}\n"
    config += f"[remote.lab.defaults]\n{layer('remote', 'BCDE')}"
    text = f"[defaults]\nremote = 'lab'\n{layer('file', 'CDE')}\n"
    text += f"[[job]]\ncommand = 'true'\n{layer('step', 'DE')}"
    [job] = drafts(text, config, keys={"env": {"E": "flag"}}).jobs
    assert job.spec.env == {"A": "config", "B": "remote", "C": "file", "D": "step", "E": "flag"}


def test_the_configs_resources_do_not_override_a_scripts_own(drafts):
    [job] = drafts("[[job]]\nscript = 'a.sbatch'", "[defaults]\ncpus = 8\nremote = 'lab'").jobs
    assert (job.spec.cpus, job.remote) == (None, "lab")


def test_arguments_join_argv_as_they_are_and_shell_code_quoted(drafts):
    text = "[[job]]\ncommand = ['a']\n[[job]]\ncommand = 'a '"
    commands = [job.spec.command for job in drafts(text, arguments=["b c"]).jobs]
    assert commands == [("a", "b c"), "a 'b c'"]


def test_each_point_has_its_own_resources_and_is_labelled_by_what_differs(drafts):
    text = "[[job]]\ncommand = 'a {m}'\ncpus = '{n}'\nsweep = { n = [1, 2], m = [5] }"
    assert [(job.spec.cpus, job.label) for job in drafts(text).jobs] == [(1, "a n=1"), (2, "a n=2")]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("python3.12 -u src/train.py --lr 1", "train"),
        ("A=1 uv run torchrun --nproc 2 fit.py", "fit"),
        ("python -c pass", "python"),
        ("make all", "make"),
    ],
)
def test_a_job_is_named_after_its_program_and_a_batch_after_its_file(drafts, command, name):
    [job] = drafts(f"[[job]]\ncommand = '{command}'").jobs
    assert (job.name, job.batch) == (name, "q")


def test_after_takes_names_and_ids_and_as_a_default_spares_the_step_that_it_names(drafts):
    text = "[defaults]\nafter = ['a', 12]\ncommand = 'true'\n[[job]]\nname = 'a'\n[[job]]"
    waits = [(job.after_steps, job.after_ids) for job in drafts(text).jobs]
    assert waits == [((), (12,)), ((0,), (12,))]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (steps([], ["x"]), "q.toml:8: after: no step is named 'x'"),
        (steps(["b"], []), "q.toml:4: after names the later step 'b'"),
        (steps(["b"], ["a"], top="order = 'any'\n"), "q.toml:5: after forms a cycle (a after b"),
    ],
)
def test_an_order_that_cannot_be_kept_is_refused(refusal, text, start):
    assert refusal(text).startswith(start)


def test_set_changes_a_parameter_and_refuses_one_that_nothing_uses(drafts, refusal):
    text = "[params]\nepochs = 1\n[[job]]\ncommand = 'a {epochs}'"
    assert drafts(text, params={"epochs": "2"}).jobs[0].params == {"epochs": "2"}
    assert "Did you mean 'epochs'?" in refusal(text, params={"epoch": "2"})


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("command = 'a'\nsweep.seed = [1]", "the axis 'seed' is in no placeholder"),
        ("command = 'a {seed} {sede}'\nsweep.seed = [1]", "Did you mean 'seed'?"),
        ("command = 'a --lr {lr}'", "as in --sweep lr=1,2"),
        ("command = 'a {n}'\nsweep.n = '1-5'", "a range is 1..5"),
    ],
)
def test_a_likely_slip_is_warned_of(drafts, lines, warning):
    [said] = drafts(f"\n# first\n[[job]]\n{lines}").warnings
    assert said.startswith("q.toml:2: ") and warning in said


def test_another_languages_braces_are_left_alone(drafts):
    assert drafts("""[[job]]\ncommand = "awk '{print}' a" """).warnings == []
