import subprocess
import sys
from pathlib import Path

import pytest

_APP = """
    import hydra
    from hydra.core.hydra_config import HydraConfig

    @hydra.main(config_path=".", config_name="config", version_base=None)
    def main(config):
        open(HydraConfig.get().runtime.output_dir + "/model", "w").close()
        return 1 / config.optim.lr

    if __name__ == "__main__":
        main()
"""
_SWEEPER = """
    from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

    class Telling(BasicSweeper):
        def sweep(self, arguments):
            [runs] = super().sweep(arguments)
            print("returned", [run.return_value for run in runs])
"""


@pytest.fixture
def multirun(jobterm):
    jobterm.write("app.py", _APP)
    jobterm.write("config.yaml", "optim: {lr: 1}")

    def multirun(*overrides):
        argv = [sys.executable, "app.py", "-m", "hydra/launcher=jobterm", *overrides]
        return subprocess.run(argv, capture_output=True, text=True)

    return multirun


def test_each_run_is_a_job_with_its_overrides_and_folder_and_the_sweeper_gets_values(
    jobterm, multirun, monkeypatch
):
    jobterm.write("plugins/hydra_plugins/telling.py", _SWEEPER)
    monkeypatch.setenv("PYTHONPATH", str(jobterm.project / "plugins"))
    sweeper = "hydra.sweeper._target_=hydra_plugins.telling.Telling"
    done = multirun("optim.lr=2,4", "+note='a b'", "hydra.launcher.cpus=2", sweeper)
    assert "returned [0.5, 0.25]" in done.stdout, done.stderr
    jobs = [jobterm.json("show", job) for job in (1, 2)]
    assert [(job["name"], job["params"], job["keys"]["cpus"]) for job in jobs] == [
        ("app", {"optim.lr": lr, "note": "a b"}, 2) for lr in "24"
    ]
    for job in jobs:
        assert Path(job["run_dir"], "model").exists()
        assert Path(job["run_dir"], ".hydra/config.yaml").exists()


def test_a_failed_run_fails_its_job_and_the_multirun(jobterm, multirun):
    done = multirun("optim.lr=0,1")
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr
    assert jobterm.states() == ["failed", "done"]


@pytest.mark.parametrize("wrong", ["optim.rate=1,2", "hydra.launcher.memory=lots"])
def test_a_bad_override_queues_nothing(jobterm, multirun, wrong):
    done = multirun(wrong)
    assert done.returncode == 1 and wrong.partition("=")[0].rpartition(".")[2] in done.stderr
    assert jobterm.jobs() == []
