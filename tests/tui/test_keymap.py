import subprocess
import sys
from importlib import import_module

import pytest

from jobterm.core.errors import BadInput
from jobterm.tui.action_table import ACTIONS, BY_NAME
from jobterm.tui.keymap import Keymap, key_tables
from tests.harness import ROOT

LIST = {"list", "job", "move", "console"}
LOG = {"log", "job", "move", "console"}


def test_every_action_has_a_function_and_a_name_of_its_own():
    assert len(BY_NAME) == len(ACTIONS)
    for action in ACTIONS:
        assert callable(getattr(import_module(f"jobterm.tui.actions.{action.module}"), action.name))


def test_no_default_keys_clash():
    keymap = Keymap({action.name: ",".join(action.keys) for action in ACTIONS})
    assert keymap.action("/", LIST).name == "filter"
    assert keymap.action("/", LOG).name == "search"


def test_each_actions_words_fit_beside_not_now_at_80_columns():
    cut = [a.name for a in ACTIONS if len(a.help) > (53 if a.refusal else 60)]
    assert not cut


def test_the_docs_list_the_keys_of_the_action_table():
    docs = (ROOT / "docs" / "console.md").read_text()
    assert key_tables() in docs, "paste in the output of: python -m jobterm.tui.keymap"


def test_a_rebound_key_replaces_the_default_and_is_taken_from_its_old_action():
    keymap = Keymap({"cancel": "r,,,Ctrl+K"})
    assert [keymap.action(key, LIST).name for key in ("r", ",", "ctrl+k")] == ["cancel"] * 3
    assert keymap.action("x", LIST) is None
    assert keymap.label("resume") == "'resume' in the palette"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cancle": "d"}, "Did you mean 'cancel'"),
        ({"cancel": "ctlr+d"}, "is not a key"),
        ({"cancel": "d", "hold": "d"}, "both cancel and hold"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(BadInput, match=message):
        Keymap(keys)


@pytest.mark.parametrize("key", ["f5", "ctrl+shift+left", "alt+x", "Shift+Tab", "esc", "é"])
def test_keys_that_terminals_send_are_accepted(key):
    assert Keymap({"signal": key}).keys("signal")


def test_keys_are_checked_without_loading_the_console():
    code = "import sys, jobterm.tui.start as s; s.check_keys({'cancel': 'd'}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"textual", "rich"}.intersection(loaded)
