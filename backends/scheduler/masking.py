"""Jobs as a dry run may show them."""

from jobterm.core.job import Job
from jobterm.core.secrets import masked_env


def masked_job(job: Job) -> Job:
    spec = job.spec._replace(
        env=masked_env(job.spec.env), resume_env=masked_env(job.spec.resume_env)
    )
    return job._replace(spec=spec, params=masked_env(job.params))
