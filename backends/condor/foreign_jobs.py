"""HTCondor's ads of jobs that jobterm did not launch, as Jobs with no id."""

import os
import re

from jobterm.backends.condor import ads, states
from jobterm.backends.condor.ads import Ad, is_dagman, number, text
from jobterm.backends.condor.syntax import id_parts
from jobterm.backends.scheduler.listing import PARENT, foreign_job
from jobterm.core.job import ACTIVE, Job, Site
from jobterm.core.spec import Spec
from jobterm.core.text import one_line


def is_bookkeeping(ad: Ad) -> bool:
    """Tell gates, and entries that were withdrawn before they ran, from the user's jobs."""
    withdrawn = ads.status(ad) == ads.REMOVED and not number(ad, "numjobstarts")
    return "jobtermgate" in ad or ("jobtermbatch" in ad and withdrawn)


def as_jobs(site: Site, found: dict[str, Ad]) -> list[Job]:
    """Build the jobs. They fold by DAG, else by batch name, else by cluster."""
    groups: dict[str, int] = {}
    outermost: dict[int, int] = {}  # by cluster, its DAG
    jobs = []
    for key in sorted(found, key=id_parts):
        ad, cluster = found[key], id_parts(key)[0]
        name = "" if is_dagman(text(ad, "cmd")) else text(ad, "jobbatchname")
        if dag := number(ad, "dagmanjobid"):
            group = outermost[cluster] = outermost.get(dag, dag)
        else:
            group = groups.setdefault(name, cluster) if name else cluster
        jobs.append(_job(site, key, ad, group))
    return sorted(jobs, key=lambda job: job.queue_order)


def dag_files(ad: Ad) -> list[str]:
    """List the files that a DAGMan job runs."""
    words = text(ad, "arguments") if is_dagman(text(ad, "cmd")) else ""
    return [each.replace("' '", " ") for each in re.findall(r"-Dag ((?:' '|\S)+)", words)]


def _job(site: Site, key: str, ad: Ad, group: int) -> Job:
    seen = states.sighting(ad, f"{site.backend}:{key}")
    if seen.holder == "dependency":
        seen = seen._replace(state="cancelled", holder="")
    ran = seen.state in ACTIVE or number(ad, "numjobstarts")
    log, stderr = ads.log_paths(ad)
    cluster, process = id_parts(key)
    batch = one_line(text(ad, "jobbatchname"))
    if "dagmanjobid" in ad or dag_files(ad):
        batch = re.sub(r"\+\d+$", "", batch)  # DAGMan's default is FILE+CLUSTER
    own_name = text(ad, "dagnodename") or text(ad, "jobdescription")
    program = os.path.basename(text(ad, "cmd"))
    job = foreign_job(
        site,
        key,
        seen._replace(usage=ads.usage(ad) if ran else {}, log=log, stderr=stderr),
        max(1, number(ad, "numjobstarts")),
        marked="jobtermbatch" in ad,
        name=one_line(own_name or batch or program),
        created=number(ad, "qdate"),
        queue_order=cluster + process / 1e7 - number(ad, "jobprio") * 1e7,
        batch=batch or one_line(program),
        batch_id=group,
        task=str(process),
        spec=_spec(ad),
    )
    return job.with_attempt(handle={PARENT: str(group)}) if number(ad, "dagmanjobid") else job


def _spec(ad: Ad) -> Spec:
    return Spec(
        command=f"{text(ad, 'cmd')} {text(ad, 'arguments') or text(ad, 'args')}".strip(),
        cwd=text(ad, "iwd"),
        gpus=number(ad, "requestgpus"),
        cpus=number(ad, "requestcpus") or None,
        memory=number(ad, "requestmemory") or None,
        time=number(ad, "jobtermtime") or None,
    )
