import shutil
from contextlib import suppress

from tests.chaos.havoc import kill_runner
from tests.harness import blocked_on, until


def running_job(jobterm, *flags, name="go", then="true", **options):
    """A job that has begun, and goes on until a file of that name is made."""
    code = f"echo $$ >> {name}.ran; {blocked_on(name)}; {then}"
    job_id = jobterm.sh(code, *flags, **options)
    until(lambda: jobterm.read(f"{name}.ran"))
    until(lambda: "pid =" in job_file(jobterm, job_id).read_text())
    return job_id


def job_file(jobterm, job_id):
    [path] = jobterm.home.glob(f"jobs/*/*/{job_id}.toml")
    return path


def runs_of(jobterm, name):
    return len(jobterm.read(f"{name}.ran").split())


def stop_runner(jobterm):
    """With the shell that would restart it."""
    until(lambda: not kill_runner(jobterm, for_good=True))


def await_idle(jobterm):
    until(lambda: not jobterm.processes())


def delete(folder):
    """Though a runner or a job may be adding files to it."""

    def deleted():
        with suppress(OSError):
            shutil.rmtree(folder)
            return True

    until(deleted, folder)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
