"""Where each job is to run."""

import pytest

from jobterm.core.job import HERE, Site
from jobterm.core.resolve import work_dir

STEP = "[[job]]\ncommand = 'true'\n"


@pytest.fixture
def jobterm(jobterm):
    jobterm.configure("[remote.lab]\nhost = '127.0.0.1'\nbackend = 'slurm'\nroot = '/scratch/me'")
    return jobterm


def test_a_job_here_runs_in_the_project_itself(prepared, jobterm):
    jobterm.write("sub-1/a")
    [job] = prepared(f"{STEP}cwd = 'sub-{{n}}'\nruns_dir = 'runs'\nsweep.n = [1]").jobs
    assert (job.site, job.place.frozen) == (HERE, "")
    assert work_dir(job) == str(jobterm.project / "sub-1")
    assert job.run_dir.startswith(f"{work_dir(job)}/runs/")


def test_a_launchs_jobs_share_one_frozen_copy_and_the_next_launch_has_another(prepared, jobterm):
    text = f"[defaults]\nsnapshot = true\n{STEP}{STEP}"
    first, second, *later = (job.place.frozen for _ in range(2) for job in prepared(text).jobs)
    assert first == second and first not in later and first.startswith(f"{jobterm.home}/")


def test_a_remotes_job_gets_its_backend_and_a_copy_unless_it_names_a_folder(prepared):
    text = f"order = 'any'\n[defaults]\nremote = 'lab'\n{STEP}{STEP}remote_dir = '/data/code'"
    copied, in_place = prepared(text).jobs
    assert copied.site == in_place.site == Site("lab", "slurm")
    assert copied.place.frozen.startswith("/scratch/me/")
    assert copied.run_dir.startswith("/scratch/me/runs/")
    assert (in_place.place.frozen, work_dir(in_place)) == ("", "/data/code")


@pytest.mark.parametrize(("value", "gpus"), [("2, 0", (2, 0)), ("", ()), ("1,-1,3", (1,))])
def test_the_shells_visible_gpus_are_read_as_cuda_reads_them(prepared, monkeypatch, value, gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert prepared(STEP).jobs[0].visible_gpus == gpus
