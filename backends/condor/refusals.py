"""What HTCondor cannot do, said before anything is queued."""

from jobterm.backends.condor.commands import passed_through, resources
from jobterm.backends.condor.syntax import can_carry
from jobterm.backends.scheduler.conditions import refused_conditions
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.core.job import Job

KEYS = KeySupport(
    takes={
        *("gpus", "gpu_type", "gpu_memory", "cpus", "memory", "time", "warn", "nodes"),
        *("lock", "max_parallel", "wait_for", "pass_env", "script"),
    },
    updates={"name", "gpus", "cpus", "memory", "condor"},
    with_script={"command", "cwd", "env", "log", "retries", "resume_args", "resume_env"},
    advice={
        "gpu_ids": "HTCondor chooses the GPUs: use `gpus` for how many, and `gpu_type` for which "
        "kind",
        "hosts": "HTCondor chooses the machine: name it with `condor = { requirements = ... }`",
    },
    script_advice={
        "setup": "put those lines in its executable",
        "container": "set `container_image` in the file",
        "creates": "test for the file in its executable",
        "warn": "run the program as a `command`",
        "auto_resume": "use `checkpoint_exit_code` in the file, or run the program as a `command`",
        "checkpoint": "look for the checkpoint in its executable, or run it as a `command`",
    },
)
_NODES = (
    "`nodes` does not work on HTCondor. Such a job waits for ever in a pool with no dedicated "
    "scheduler: use one node, or launch your own parallel-universe submit file."
)
_COMMANDS = {
    "queue": "use `sweep`",
    "hold": "use --hold",
    "My.Requirements": "use `requirements`",
    **dict.fromkeys(("dagman_log", "submit_event_user_notes"), "jobterm follows its jobs by it"),
}
_FOR_SCRIPTS_ONLY = {
    **dict.fromkeys(("executable", "arguments", "transfer_executable", "shell"), "use `command`"),
    **dict.fromkeys(("output", "error", "stream_output", "stream_error"), "use `log`"),
    **dict.fromkeys(("initialdir", "initial_dir", "iwd"), "use `cwd`"),
    **dict.fromkeys(("max_retries", "retry_until", "success_exit_code"), "use `retries`"),
    **dict.fromkeys(("max_materialize", "max_idle"), "use `max_parallel`"),
    **dict.fromkeys(("transfer_output_files", "transfer_output_remaps"), "use `outputs`"),
    **dict.fromkeys(("output_destination", "preserve_relative_paths"), "use `outputs`"),
    "on_exit_remove": "use `retries`",
    "input": "redirect it in `command`",
    "checkpoint_exit_code": "use `time` with `auto_resume`",
}
_UNIVERSES = ("vanilla", "container", "docker", "local")


def refusals(job: Job) -> dict[str, str]:
    """Say, by key, which values HTCondor cannot take."""
    spec, found = job.spec, {}
    if (spec.nodes or 1) > 1:
        found["nodes"] = _NODES
    if conditions := refused_conditions(job, "HTCondor"):
        found["wait_for"] = " ".join(conditions)
    if spec.condor and (commands := _commands(job)):
        found["condor"] = " ".join(commands)
    return found


def _commands(job: Job) -> list[str]:
    given = passed_through(job)
    reserved = dict(_COMMANDS) if job.spec.script else _COMMANDS | _FOR_SCRIPTS_ONLY
    reserved |= dict.fromkeys(resources(job), "a job key sets it too, so remove one of them")
    found = [
        f"`{name}` cannot be set in `condor`: {reserved[name]}."
        for name in given
        if name in reserved
    ]
    found += [
        f"`{name}` in `condor` holds a line break or ends in a backslash: write it on one line."
        for name, value in given.items()
        if not can_carry(value) or value.rstrip().endswith("\\")
    ]
    if job.spec.script:
        return found
    if given.get("universe", "vanilla").lower() not in _UNIVERSES:
        found.append(f"A `command` runs in one of these universes: {', '.join(_UNIVERSES)}.")
    if given.get("when_to_transfer_output", "ON_EXIT").upper() != "ON_EXIT":
        found.append("`when_to_transfer_output` in `condor` can only be ON_EXIT for a `command`.")
    return found
