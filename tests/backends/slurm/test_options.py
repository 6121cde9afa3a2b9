import pytest

from jobterm.backends.base import BackendContext
from jobterm.backends.registry import open_backend
from jobterm.backends.slurm.options import command_options
from jobterm.backends.slurm.scripts import export_option, script_options
from jobterm.backends.transport.connect import LocalTransport
from jobterm.core.config import Config
from jobterm.core.errors import BadInput
from jobterm.core.job import Site
from jobterm.core.spec import Condition, Warn
from tests.backends.slurm.samples import job

refusals = open_backend(BackendContext(Site("", "slurm"), LocalTransport(), Config(), "")).refusals


@pytest.mark.parametrize(
    ("keys", "option", "value"),
    [
        ({"gpus": 2, "gpu_type": "a100"}, "gres", "gpu:a100:2"),
        ({"gpus": 1, "slurm": {"gres": "scratch:1"}}, "gres", "gpu:1,scratch:1"),
        ({"gpus": 1, "slurm": {"gpus": "4"}}, "gres", None),
        ({"memory": 8192}, "mem", "8192M"),
        ({"memory": 8192, "slurm": {"mem_per_cpu": "1G"}}, "mem", None),
        ({"time": 5400}, "time", "90"),
        ({"time": 5400, "warn": Warn("USR2", 300)}, "signal", "B:USR2@300"),
        ({"time": 600, "warn": Warn("USR2", 540)}, "signal", None),
        ({"retries": 1}, "requeue", True),
        ({"slurm": {"p": "gpu", "exclusive": False}}, "partition", "gpu"),
        ({"slurm": {"exclusive": False}}, "exclusive", None),
    ],
)
def test_a_commands_options(keys, option, value):
    assert command_options(job(**keys)).get(option) == value


@pytest.mark.parametrize(
    ("directives", "keys", "overrides"),
    [
        ({"mem": "1G", "time": "5"}, {}, {}),
        ({"gres": "gpu:a100:1,tmp:5"}, {"gpus": 4}, {"gres": "gpu:a100:4,tmp:5"}),
        ({"gres": "gpu:2"}, {"gpu_type": "v100"}, {"gres": "gpu:v100:2"}),
        ({"gpus": "a100:2", "nodes": "2"}, {"gpus": 4}, {"gpus": "a100:8"}),
        ({"gpus-per-task": "1", "ntasks": "2"}, {"gpus": 4}, {"gpus-per-task": "2"}),
        ({"ntasks-per-node": "4"}, {"cpus": 80}, {"cpus-per-task": "20"}),
        ({"cpus-per-gpu": "2", "gpus": "2"}, {"cpus": 16}, {"cpus-per-gpu": "8"}),
        ({"mem-per-cpu": "1G", "cpus-per-task": "4"}, {"memory": 8192}, {"mem-per-cpu": "2048M"}),
    ],
)
def test_a_script_is_overridden_in_its_own_spelling(directives, keys, overrides):
    assert script_options(job(script="x.sh", **keys), directives) == overrides


def test_cpus_that_do_not_divide_among_tasks_are_refused():
    with pytest.raises(BadInput, match="multiple of 4"):
        script_options(job(script="x.sh", cpus=6), {"ntasks": "4"})


@pytest.mark.parametrize(
    ("stated", "option"),
    [("", "ALL"), ("NONE", "A"), ("ALL,A=1,B=2", "ALL,B=2"), ("PATH,A=1", "PATH,A")],
)
def test_variables_get_past_a_scripts_export(stated, option):
    assert export_option(stated, ["A"]) == option


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"gpu_ids": (0,)}, "use `gpus`"),
        ({"gpu_memory": 8192}, "whole GPUs"),
        ({"hosts": ("a", "b")}, "use `nodes`"),
        ({"script": "x.sh", "retries": 1}, "submitted unchanged"),
        ({"wait_for": (Condition(pid_exit=1),)}, "--skip-wait"),
        ({"slurm": {"a": "0-3"}}, "use `sweep`"),
        ({"slurm": {"x y": "1"}}, "not the name of an sbatch option"),
        ({"lock": "db", "slurm": {"job-name": "x"}}, "remove one"),
        ({"stop_on_failure": True, "step": 1}, 'needs `order = "sequence"`'),
    ],
)
def test_what_slurm_cannot_do_is_refused_with_a_fix(keys, fix):
    [refusal] = refusals(job(**keys)).values()
    assert fix in refusal


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"command": ("srun", "python", "rank.py")}, "--tasks 1"),
        ({"command": ("env", "A=1", "/opt/bin/mpirun", "./a.out")}, "--tasks 1"),
        ({"command": "cd x && OMP_NUM_THREADS=2 srun ./a.out"}, "--tasks 1"),
        ({"slurm": {"ntasks-per-node": "4"}}, "--tasks 4 (tasks on each node) in place of"),
        ({"slurm": {"n": "8"}}, "--tasks 4"),
        ({"tasks": 4, "slurm": {"ntasks": "8"}}, "keep one"),
        ({"tasks": 4, "cpus": 6}, "multiple of 4"),
        ({"tasks": 1, "command": ("x", "{node_rank}")}, "$SLURM_NODEID"),
        ({"tasks": 1, "command": ("srun", "x")}, ""),
        ({"command": "echo srun x # ; srun y"}, ""),
        ({"command": "[ {node_rank} != 0 ] || mpirun x"}, ""),
        ({"slurm": {"ntasks": "2"}}, ""),
    ],
)
def test_on_several_nodes_what_would_hang_or_idle_is_refused(keys, fix):
    said = " ".join(refusals(job(nodes=2, **keys)).values())
    assert fix in said and bool(said) == bool(fix)
