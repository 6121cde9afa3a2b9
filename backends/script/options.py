"""What differs in the run script between backends."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Rank(NamedTuple):
    """One copy of a job that has several. The first three are shell words."""

    number: str
    host: str
    address: str
    conducted: bool = False  # by a batch script, through a folder that all ranks share


class Launcher(NamedTuple):
    """How a scheduler starts a job's ranks from its batch script."""

    rank: Rank
    # Shell that defines `exec_ranks COUNT COMMAND...`, `first_dead_rank LOG`, what `rank` calls,
    # and `stop_tasks PID GRACE`, which lets a job's `tasks` end before the program that runs them.
    functions: str


class ScriptOptions(NamedTuple):
    login: bool = False  # start from the login environment
    env_file: str = ""  # `shell.exports` lines to source
    last_exports: str = ""  # lines for the command's own shell, of what earlier shells drop
    limits: str = ""  # `ulimit` lines
    devices: str | None = None  # CUDA_VISIBLE_DEVICES; None leaves it to the scheduler
    unless_granted: str = ""  # a variable that, if set, means that the scheduler's choice stands
    folder_made: bool = False  # by the starter, so that claiming the attempt starts no program
    packed: bool = False  # a worker runs it, between many others that may be as brief
    library: str = ""  # a file that holds `library_text`, for the script to read
    timestamps: bool = True  # False where a runner is watching: it knows the times, and samples
    # Who gets a TERM from outside: the script alone, or every process. Sites can differ.
    term_reaches: Literal["script", "everyone", "either"] = "script"
    relay_filter: str = "relayed_to() { cat; }\n"  # for "either": which process ids get the TERM
    watchdog: bool = False  # enforce `time` and `warn` here, where nothing else will
    revive: Sequence[str] = ()  # run at the end if the script's parent has died
    rank: Rank | None = None  # without one, a job with `nodes` starts its ranks by `launcher`
    launcher: Launcher | None = None
    start_tasks: str = ""  # shell words that go before the command, to run it as `tasks`
    id_variable: str = ""  # holds the scheduler's number for the job, from which a port is chosen
    sweep_up: bool = False  # outlast what the command leaves running; after a failure, end it
    grace: int = 10  # seconds between TERM and KILL
    carried_record: str = ""  # a shell word: where a transfer picks up the record of `creates`
    last_words: str = ""  # shell lines to run before the outcome is written
