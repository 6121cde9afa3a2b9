"""One module for each verb, with its EXAMPLE, `configure(parser)` and `run(call)`.

They are listed here, so that the help can name them without importing any.
"""

BY_TASK = {
    "start": {
        "demo": "try the console on a throw-away state, with small real trainings",
        "run": "queue one command",
        "launch": "queue a queue file, an sbatch script or an HTCondor submit file",
        "shell": "a shell in a new interactive job, or inside a running one",
        "init": "write a commented queue file that runs",
    },
    "watch": {
        "ls": "list live jobs and the latest ended ones",
        "show": "everything about one job, with its attempts",
        "logs": "print or follow logs",
        "wait": "wait until jobs have ended",
        "forward": "open a job's Jupyter or TensorBoard on this machine",
        "gpus": "this machine's GPUs, or what is free on a remote",
        "cluster": "partitions, free GPUs, limits, and who is using them",
    },
    "compare results": {
        "results": "parameters against metrics",
        "metrics": "whole curves: each metric by step",
        "diff": "what differs between two jobs: parameters, command, code and metrics",
        "tag": "tag jobs, to find them or keep them",
        "note": "write a note on a job",
        "pull": "fetch run folders and outputs from a remote",
        "export": "print jobs as a queue file",
        "usage": "GPU-hours, and how much of them was used",
    },
    "change jobs": {
        "cancel": "stop jobs, with all that they started",
        "resume": "run again what failed, was cancelled or was lost",
        "hold": "keep waiting jobs from starting",
        "release": "let held jobs start",
        "pause": "freeze running jobs; they keep their GPUs",
        "unpause": "let paused jobs go on",
        "signal": "send running jobs a signal, without cancelling them",
        "move": "move waiting jobs in the queue",
        "edit": "change a waiting job",
        "send": "queue waiting jobs on another machine instead",
        "adopt": "take over the jobs that another machine launched on a remote",
        "debug": "run a job again in the foreground, with a debugger or a profiler",
    },
    "set up": {
        "doctor": "check the set-up, and say how to mend it",
        "login": "open one SSH connection that later commands share",
        "logout": "close that connection",
        "clean": "delete old run folders, unused copies of the code, and history",
        "completion": "print the completion script for bash, zsh or fish",
    },
}
VERBS = {verb: summary for verbs in BY_TASK.values() for verb, summary in verbs.items()}
