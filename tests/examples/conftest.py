import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def examples(jobterm):
    shutil.copytree(Path(__file__).parents[2] / "examples", jobterm.project, dirs_exist_ok=True)
