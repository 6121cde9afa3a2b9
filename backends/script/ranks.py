"""The parts of the run script for a job with several ranks.

Each rank runs the usual script in a folder of its own. It prepares, notes `ready`, and waits for
the file `go`, so that all commands start or none does. Under a scheduler the batch script writes
that file; on plain hosts, the runner.
"""

from shlex import quote

from jobterm.backends.script.options import Launcher, Rank, ScriptOptions
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job

_NAP = "sleep 0.2 2>/dev/null || sleep 1"
AWAIT_MASTER = f"""until read -r JOBTERM_MASTER_ADDR JOBTERM_MASTER_PORT <"$jobterm_attempt/master"
do {_NAP}; done
"""
AWAIT_GO = f"""echo ready=1 >>"$JOBTERM__HERE/status"
until read -r _ <"${{JOBTERM__HERE%/*}}/go"; do {_NAP}; done
"""
# Which rank failed first, and why, is worked out from their statuses alone.
NOTE_END = """note "at=$(date +%s.%N)"
[ $code != 0 ] || grep -qs ^ready= "$jobterm_here/status" ||
  { note "problem=its setup left before the command"; _failed_rank=1; }
[ $code = 0 ] || note "tail=$(tail -c 8000 "$jobterm_here/log" | base64 | tr -d '\\n')\""""
# A rank's failure is told through `failed`: after a bad exit, a launcher kills the others.
REPORT_VERDICT = """note "verdict=$verdict"
[ $verdict = 0 ] || echo $JOBTERM_NODE_RANK >>"$jobterm_attempt/failed"
verdict=0"""


def rank_token(token: str, rank: int | str) -> str:
    return f"{token}r{rank}"


def rank_settings(job: Job, rank: Rank) -> str:
    return f"""{shell_file("obey") if rank.conducted else ""}JOBTERM_NODE_RANK={rank.number}
JOBTERM_HOST_ADDR={rank.address}
jobterm_host={rank.host}
jobterm_token={rank_token(job.attempt.token, "$JOBTERM_NODE_RANK")}
jobterm_attempt=$jobterm_here
jobterm_here=$jobterm_attempt/$jobterm_host-rank$JOBTERM_NODE_RANK"""


REGISTER = """note "rank=$JOBTERM_NODE_RANK" "node=$jobterm_host"
ln -s "${jobterm_here##*/}" "$jobterm_attempt/rank-$JOBTERM_NODE_RANK"
: >>"$jobterm_attempt/master" >>"$jobterm_attempt/go\""""


def rank_options(options: ScriptOptions, launcher: Launcher) -> ScriptOptions:
    """Derive a rank's options. It inherits the environment that the batch script has prepared."""
    own = options._replace(login=False, env_file="", library="", revive=(), last_words="")
    return own._replace(rank=launcher.rank)


def launch_lines(job: Job, options: ScriptOptions, rank_script: str) -> str:
    """Start the ranks from a batch script, in place of the command."""
    count = job.spec.node_count
    environment = f". {quote(options.env_file)} || exit 1\n" if options.env_file else ""
    return f"""{shell_file("conduct")}\
for _file in master go failed orders; do : >"$jobterm_here/$_file"; done
printf '%s' {quote(rank_script)} >"$jobterm_here/rank.sh"
(trap '' INT HUP QUIT USR1 USR2; conduct {count}) >/dev/null 2>&1 &
_helpers=$!
(
trap - INT QUIT
{environment}exec_ranks {count} "${{BASH:-sh}}" "$jobterm_here/rank.sh" $JOBTERM_ATTEMPT
) &
_child=$!"""


def order_follower(options: ScriptOptions) -> str:
    """A helper that passes on the batch script's signals, and ends this rank when told to."""
    return f"""(
  trap '' INT HUP USR1 USR2; trap 'kill $!; exit' TERM
  obey
  trap '' TERM
  note stop=peer
  end_processes TERM {options.grace} $jobterm_token $$ $_child
) >/dev/null 2>&1 &
_helpers="$_helpers $!\""""
