"""The whole pool: its machines, and everyone's jobs on this schedd."""

from itertools import groupby

from jobterm.backends.condor import ads, capacity
from jobterm.backends.condor.ads import number, text
from jobterm.backends.scheduler.listing import foreign_job
from jobterm.backends.scheduler.session import Session
from jobterm.core import cluster
from jobterm.core.cluster import Cluster, Demand, Node, Partition
from jobterm.core.job import Job, Site, State
from jobterm.core.observation import Observation
from jobterm.core.spec import Spec

_POOL = "pool"
_NO_GATES = "-allusers -constraint 'isUndefined(JobtermGate) && JobStatus != 3 && JobStatus != 4'"
_LISTED = (
    "ClusterId,ProcId,Owner,JobStatus,JobBatchName,Cmd,RequestGPUs,RemoteHost,JobCurrentStartDate"
)
_STATES: dict[int, State] = {1: "queued", 5: "held", ads.SUSPENDED: "paused"}


def overview(session: Session) -> Cluster:
    script = f"""section queue
queue {_NO_GATES} -af:t Owner JobStatus RequestCpus RequestGPUs | sort | uniq -c"""
    lines = (line.split() for line in session.ask(script, "ask HTCondor")["queue"].splitlines())
    queue = [_demand(*words) for words in lines if len(words) == 5]
    nodes = []
    for name, found in groupby(capacity.capacity(session), lambda offer: offer.name):
        first, *_ = offers = list(found)
        why = first.note if first.note == capacity.CLOSED else ""
        cards = [each for each in offers if each.gpus_total]
        free = {each.gpu_type: each.gpus_free for each in cards}
        total = {each.gpu_type: each.gpus_total for each in cards}
        state = "closed" if why else "up"
        nodes.append(
            Node(name, state, why, [_POOL], first.cpus_free, first.cpus_total, free, total)
        )
    pool = cluster.summed(Partition(_POOL), nodes, queue)
    return Cluster([pool], nodes, users=cluster.users_of(queue))


def _demand(jobs: str, user: str, status: str, cpus: str, gpus: str) -> Demand:
    cores, cards = (int(each) if each.isdecimal() else 0 for each in (cpus, gpus))
    is_running = status not in ("1", "5")
    return Demand(int(jobs), user, is_running, [_POOL], cores, {"": cards} if cards else {})


def everyones_jobs(session: Session, site: Site) -> list[tuple[str, Job]]:
    script = f"section queue; queue {_NO_GATES} -json -attributes {_LISTED} || exit 1"
    jobs = []
    for key, ad in ads.by_id(session.ask(script, "ask HTCondor")["queue"]).items():
        seen = Observation(_STATES.get(ads.status(ad), "running"))
        if seen.state == "running":
            seen = seen._replace(host=ads.host(ad), started=number(ad, "jobcurrentstartdate"))
        name = text(ad, "jobbatchname") or text(ad, "cmd").rpartition("/")[2]
        spec = Spec(gpus=number(ad, "requestgpus"))
        jobs.append((text(ad, "owner"), foreign_job(site, key, seen, name=name, spec=spec)))
    return jobs
