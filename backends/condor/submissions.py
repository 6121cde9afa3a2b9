"""What plain condor_submit was given: a job's submit file, and how to submit it again.

A job is repeated from its ad. Its file may have changed, or have had macros on the command line.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from shlex import quote

from jobterm.backends.base import Repeat
from jobterm.backends.condor import ads
from jobterm.backends.condor.ads import Ad, is_dagman, number, text
from jobterm.backends.condor.commands import Commands
from jobterm.backends.condor.foreign_jobs import dag_files
from jobterm.backends.condor.syntax import literal, selections
from jobterm.backends.scheduler.session import Session
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.spans import Span

# Submit commands, and the attributes that have their values as they were given.
_PAIRS = """
    executable=cmd initialdir=iwd input=in output=out error=err log=userlog priority=jobprio
    transfer_executable=transferexecutable should_transfer_files=shouldtransferfiles
    when_to_transfer_output=whentotransferoutput transfer_input_files=transferinput
    transfer_output_files=transferoutput output_destination=outputdestination
    preserve_relative_paths=preserverelativepaths stream_output=streamout stream_error=streamerr
    container_image=containerimage docker_image=dockerimage x509userproxy=x509userproxy
    request_cpus=requestcpus request_memory=requestmemory request_disk=requestdisk
    request_gpus=requestgpus require_gpus=requiregpus requirements=requirements rank=rank
    concurrency_limits=concurrencylimits accounting_group=acctgroup
    accounting_group_user=acctgroupuser max_retries=jobmaxretries kill_sig=killsig
    success_exit_code=jobsuccessexitcode checkpoint_exit_code=successcheckpointexitcode
    allowed_execute_duration=allowedexecuteduration allowed_job_duration=allowedjobduration
    on_exit_remove=onexitremove on_exit_hold=onexithold periodic_hold=periodichold
    periodic_release=periodicrelease periodic_remove=periodicremove"""
_COMMANDS = dict(pair.split("=") for pair in _PAIRS.split())
_USUAL = {("input", "/dev/null"), ("priority", "0"), ("rank", "0.0"), ("on_exit_hold", "false")}
_UNIVERSES = {5: "vanilla", 7: "scheduler", 12: "local"}
_SITES_OWN = ("JobFlavour", "MaxRuntime", "SingularityImage", "JobDurationCategory", "JobtermTime")


def script_of(session: Session, job: Job) -> str:
    """Read its file as that is now, or else describe the job from its ad."""
    [ad] = _whole_ads(session, [job])
    return _file_of(session, ad) or description([ad], "")


def how_to_repeat(session: Session, jobs: Sequence[Job]) -> Repeat:
    dagman = next((job for job in jobs if is_dagman(str(job.spec.command).partition(" ")[0])), None)
    found = _whole_ads(session, [dagman] if dagman else jobs)
    ad, first = found[0], dagman or jobs[0]
    keys: dict[str, object] = {"name": first.name, "remote_dir": text(ad, "iwd")}
    if "jobtermbatch" in ad:
        raise BadInput("jobterm launched it from another machine: `jobterm adopt` takes it over")
    if dagman:
        if len(files := dag_files(ad)) != 1:
            raise BadInput("it ran several DAG files as one: give them to condor_submit_dag again")
        note = f"DAGMan runs {files[0]} again, less the nodes that its rescue file has as done"
        return Repeat(keys | {"script": files[0]}, [note])
    if number(ad, "jobuniverse") not in _UNIVERSES or "submit_iwd" in ad:
        raise BadInput("its ad is not enough to repeat it: `jobterm launch` its submit file")
    note = f"it is submitted as HTCondor recorded it, with its files as they are in {ad['iwd']}"
    return Repeat(keys, [note], description(found, _file_of(session, ad)))


def _whole_ads(session: Session, jobs: Sequence[Job]) -> list[Ad]:
    ids = [job.attempt.scheduler_id for job in jobs]
    script = "".join(
        f"section queue {n}; queue -allusers -constraint {quote(each)} -json || exit 1\n"
        f"section past {n}; ask condor_history -constraint {quote(each)} -match {len(ids)}"
        " -scanlimit 50000 -json 2>/dev/null\n"
        for n, each in enumerate(selections(ids))
    )
    found: dict[str, Ad] = {}
    for listing in session.ask(script, "ask HTCondor").values():
        found = ads.by_id(listing) | found
    if gone := next((key for key in ids if key not in found), None):
        raise BadInput(f"HTCondor has forgotten condor:{gone}: `jobterm launch` its submit file")
    return [found[key] for key in ids]


def _file_of(session: Session, ad: Ad) -> str:
    """Read the DAG or submit file. An ad of an older version does not name the latter."""
    name = next(iter(dag_files(ad)), text(ad, "jobsubmitfile"))
    path = os.path.join(text(ad, "iwd"), name)
    chunk = read_spans(session.transport, [Span(path, 0, 1 << 22)])[0] if name else None
    return os.fsdecode(chunk.data) if chunk else ""


def description(found: Sequence[Ad], original: str) -> str:
    """Write a submit file that queues these jobs. The `original` names their own attributes."""
    named = re.findall(r"(?im)^[ \t]*(?:\+|my\.)(\w+)[ \t]*=", original)
    lines, before = ["# Written from HTCondor's record of the job."], Commands()
    for ad in found:
        now = _commands(ad, [*named, *_SITES_OWN])
        changed = {name: now.get(name, "") for name in before | now}.items() - before.items()
        lines += [f"{name} = {value}" for name, value in sorted(changed)] + ["queue"]
        before = now
    return "\n".join(lines) + "\n"


def _commands(ad: Ad, attributes: Iterable[str]) -> Commands:
    found = {name: _plain(ad[each]) for name, each in _COMMANDS.items() if ad.get(each) is not None}
    if "max_retries" in found:  # which adds its own clause again
        found.pop("on_exit_remove", None)
    if not found.get("executable"):  # a container's entry point
        found.pop("executable", None)
    if not (ad.get("wantdocker") or ad.get("wantcontainer")):
        found["universe"] = _UNIVERSES.get(number(ad, "jobuniverse"), "vanilla")
    for name, old in (("arguments", "args"), ("environment", "env")):
        if value := text(ad, name):
            found[name] = '"' + literal(value).replace('"', '""') + '"'
        elif value := text(ad, old):
            found[name] = literal(value).replace('"', '\\"' if old == "args" else '"')
    if remaps := text(ad, "transferoutputremaps"):
        found["transfer_output_remaps"] = f'"{literal(remaps)}"'
    charged = (name for name in ad if "project" in name)
    for name in {each.lower(): each for each in (*charged, *attributes)}.values():
        if (own := ad.get(name.lower())) is not None:
            is_text = isinstance(own, str) and not own.startswith("/Expr(")
            found[f"My.{name}"] = _plain(json.dumps(own, ensure_ascii=False) if is_text else own)
    return {name: value for name, value in found.items() if (name, value) not in _USUAL}


def _plain(value: object) -> str:
    """Spell an attribute's value as a submit command's. A `$$(...)` is still to be filled in."""
    return re.sub(r"(?<!\$)\$(?!\$\()", "$(DOLLAR)", ads.spelled(value))
