import shutil

import pytest

from tests.harness import ROOT


@pytest.fixture(autouse=True)
def examples(jobterm):
    shutil.copytree(ROOT / "examples", jobterm.project, dirs_exist_ok=True)
