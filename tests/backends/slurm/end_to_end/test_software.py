"""What people run on clusters: Lmod's modules and MPI programs."""

import shutil

import pytest

from tests.harness import until
from tests.testbed.images import apptainer_in, busybox_image

RANKS = """
    from mpi4py import MPI
    import os
    nodes = MPI.COMM_WORLD.gather(os.environ["SLURMD_NODENAME"])
    total = MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank + 1)
    if nodes:
        print("sum", total, *nodes)
"""


def test_module_works_wherever_it_does_after_a_login(laptop, account):
    account.write("modules/speech/2.1.lua", 'setenv("SPEECH", "2.1")\n')
    # Without Lmod's BASH_ENV only the exported function is left, as with Environment Modules.
    account.write(".bash_profile", "module use ~/modules; unset BASH_ENV\n")
    laptop.write("own.sh", "#!/bin/bash\nmodule load speech && echo $SPEECH\n")
    laptop.launch("""
        order = "any"
        [[job]]
        script = "own.sh"
        [[job]]
        setup = "module load speech"
        command = "echo $SPEECH"
        nodes = 2
        [[job]]
        setup = "modul load speech"
        command = "true"
    """)
    laptop("wait", 1, 2)
    assert laptop.log(1) == laptop.log(2) == laptop.log(2, "--rank", 1) == "2.1\n"
    assert laptop.reaches(3)["reason"].startswith("`setup` did not find modul. Check its spelling")


def test_an_mpi_program_spans_two_nodes(laptop):
    laptop.write("ranks.py", RANKS)
    # Both nodes are one machine, whose shared memory they must not take for their own.
    flags = ("--nodes", 2, "--env", "OMPI_MCA_btl=self,tcp", "--env", "OMPI_MCA_pml=ob1")
    flags += ("--env", "OMPI_MCA_btl_tcp_if_include=lo")
    by_hand = ("--", "srun", "--mpi=pmix", "python3", "ranks.py")
    assert "--tasks 1" in laptop("run", *flags, *by_hand, code=2).stderr
    laptop("run", *flags, "--tasks", 1, *by_hand)
    laptop("run", *flags, "--tasks", 2, "--env", "SLURM_MPI_TYPE=pmix", "--", "python3", "ranks.py")
    laptop("wait", 1, 2)
    assert "sum 3 node1 node2" in laptop.log(1).splitlines()
    assert "sum 10 node1 node1 node2 node2" in laptop.log(2).splitlines()


def test_a_command_hears_of_tasks_only_if_it_asked_for_some(laptop):
    """Lightning starts no processes of its own if SLURM_NTASKS is set."""
    for flags in ((), ("--slurm", "ntasks=2")):
        laptop.sh('echo "[$SLURM_NTASKS]"', *flags)
    laptop("wait", 1, 2)
    assert (laptop.log(1), laptop.log(2)) == ("[]\n", "[2]\n")


def test_tasks_hear_the_warning_and_have_time_to_save(laptop):
    traps = "trap 'echo warned' USR1; trap 'sleep 1; echo saved; exit' TERM; echo up"
    command = f"{traps}; while :; do sleep 1 & wait; done"
    flags = ("--nodes", 2, "--tasks", 1)
    timed = laptop.sh(command, *flags, "--time", "9s", "--warn", "USR1@3s")
    cancelled = laptop.sh(command, *flags)
    until(lambda: laptop("logs", cancelled, code=None).stdout.count("up") == 2)
    laptop("cancel", cancelled)
    assert laptop.reaches(timed)["reason"].startswith("timeout")
    laptop.reaches(cancelled, "cancelled")
    heard = [[laptop.log(n).count(w) for w in ("warned", "saved")] for n in (timed, cancelled)]
    assert heard == [[2, 2], [0, 2]]


def test_an_srun_inside_each_rank_fails_and_says_why(laptop):
    laptop.write("inner.sh", "srun true\n")
    laptop("run", "--nodes", 2, "--", "sh", "inner.sh")
    assert "set `tasks`" in laptop.reaches(1)["reason"]


@pytest.mark.apptainer
@pytest.mark.skipif(not shutil.which("micromamba"), reason="the test bed gets conda-forge's")
def test_a_job_runs_in_apptainer(laptop, account, cluster, tmp_path):
    image = f"{account.home}/image"
    shutil.copytree(busybox_image(tmp_path / "image"), cluster.files / image[1:], symlinks=True)
    setup = ("--setup", f"PATH=$PATH:{apptainer_in(cluster)}")
    code = "[ -e /usr/bin/sbatch ] || echo inside $JOBTERM_ID; exit 3"
    laptop.sh(code, "--container", image, *setup)
    assert laptop.reaches(1, "failed")["exit_code"] == 3, laptop.log(1)
    assert laptop.log(1).endswith("inside 1\n")
