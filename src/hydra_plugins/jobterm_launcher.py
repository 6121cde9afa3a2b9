"""`hydra/launcher=jobterm`: each run of a multirun is a job. Hydra imports this at every start."""

import logging
import os
from collections.abc import Sequence
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, configure_log, filter_overrides, setup_globals
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf, open_dict

from jobterm.core.errors import JobtermError
from jobterm.core.files.keys import JOB_KEYS

log = logging.getLogger(__name__)
_HYDRAS_OWN_FOLDER = "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}"


class JobtermLauncher(Launcher):
    def __init__(self, **keys: Any) -> None:
        self._keys: Any = OmegaConf.to_container(OmegaConf.create(keys), resolve=True)

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._context, self._task, self._config = hydra_context, task_function, config

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        try:
            return self._launch(job_overrides, initial_job_idx)
        except JobtermError as error:
            raise SystemExit(f"jobterm: {error}") from None

    def _launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        from jobterm.actions.calls.launch import Call
        from jobterm.api.executor import Executor

        setup_globals()
        configure_log(self._config.hydra.hydra_logging, self._config.hydra.verbose)
        calls = [
            Call([self._composed(overrides, number)], {}, _parameters(overrides))
            for number, overrides in enumerate(job_overrides, initial_job_idx)
        ]
        keys = self._keys | {"name": self._keys.get("name") or self._config.hydra.job.name}
        with Executor(**keys) as executor:
            futures = executor._launch(_runner(self._task, self._context), calls)
            for future, overrides in zip(futures, job_overrides, strict=True):
                log.info(f"job {future.job.ref}: {' '.join(filter_overrides(overrides))}")
        return [_returned(*each) for each in zip(futures, job_overrides, strict=True)]

    def _composed(self, overrides: Sequence[str], number: int) -> DictConfig:
        """Compose a run's config here, so that a bad override stops the launch and not a job."""
        config = self._context.config_loader.load_sweep_config(self._config, list(overrides))
        folders: Any = OmegaConf.to_container(config.hydra.sweep)
        with open_dict(config):
            config.hydra.job.num = number
            config.hydra.job.id = "${oc.env:JOBTERM_ID}"
            if folders["dir"] == _HYDRAS_OWN_FOLDER:
                config.hydra.sweep.dir, config.hydra.sweep.subdir = "${oc.env:JOBTERM_RUN_DIR}", "."
        return config


def _parameters(overrides: Sequence[str]) -> dict[str, str]:
    """Name a run by its overrides. One that deletes a key has the value `~`."""
    return {
        each.key_or_group: "~" if each.is_delete() else _as_typed(each)
        for each in OverridesParser.create().parse_overrides([*filter_overrides(overrides)])
    }


def _as_typed(override: Override) -> str:
    value = override.value()
    return value if isinstance(value, str) else str(override.input_line).partition("=")[2]


def _runner(task: TaskFunction, context: HydraContext) -> TaskFunction:
    """Make what a job calls. A nested function is sent whole, so jobterm need not be there."""
    state = Singleton.get_state()

    def run(config: DictConfig) -> JobReturn:
        from hydra.core.utils import run_job

        Singleton.set_state(state)
        setup_globals()
        config.hydra.runtime.cwd = os.getcwd()
        returned = run_job(task, config, "hydra.sweep.dir", "hydra.sweep.subdir", context)
        returned.return_value  # noqa: B018 (it raises if the task did, and the job fails)
        return returned

    return run


def _returned(future: Any, overrides: Sequence[str]) -> JobReturn:
    """Describe a run to the sweeper. One that was skipped for its `creates` may have no value."""
    error = future.exception()
    found: JobReturn | None = None if error else future.result()
    status = JobStatus.FAILED if error else JobStatus.COMPLETED
    return found or JobReturn(overrides=list(overrides), status=status, _return_value=error)


ConfigStore.instance().store(
    group="hydra/launcher",
    name="jobterm",
    node={"_target_": f"{__name__}.JobtermLauncher", **dict.fromkeys(["python", *JOB_KEYS])},
    provider="jobterm",
)
