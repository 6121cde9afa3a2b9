import pytest

from jobterm.core.config import parse_config
from jobterm.core.errors import BadInput


def test_settings_are_read_and_a_bare_number_has_the_obvious_unit():
    config = parse_config(
        "config.toml",
        """
        keys.cancel = ["d", "delete"]
        local = { grace = 0.5, poll = "2m", gpu_free_below = 500, gpu_ids = [1] }
        [remote.lab]
        host = "me@lab"
        defaults.cpus = 2
        """,
    )
    local, lab = config.local, config.remote("lab")
    assert (local.grace, local.poll, local.gpu_free_below, local.gpu_ids) == (0.5, 120, 500, (1,))
    assert (lab.host, lab.defaults, config.keys) == ("me@lab", {"cpus": 2}, {"cancel": "d,delete"})


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("\n[locals]", 2, "Did you mean 'local'?"),
        ("[local]\ncpus = 1\ngrase = 1", 3, "Did you mean 'grace'?"),
        ("[remote]\nhost = 'a'", 2, "its own [remote.NAME] table"),
        ("[remote.a]\npoll = 1\n[remote.b]\npoll = 0", 4, "between zero and ten years"),
        ("[defaults]\ntime = '1h'\n[remote.a.defaults]\ntime = 5", 4, "add a unit"),
    ],
)
def test_a_mistake_gets_its_line_and_its_fix(text, line, said):
    with pytest.raises(BadInput) as raised:
        parse_config("config.toml", text)
    assert str(raised.value).startswith(f"config.toml:{line}: ") and said in str(raised.value)
