"""The run script. Call it as `sh SCRIPT [ATTEMPT]`, or source it in a subshell of bash.

It claims its attempt, runs the command, and records the outcome in the attempt's `status`. It exits
0 only for a success. On this machine the usual path starts no program before the command, since
each one adds to the gap between jobs. A variable that is set before the command starts has a name
that begins with `_` or `jobterm_`, or it could replace one of the job's.
"""

import os
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.script import creates, ranks, supervision
from jobterm.backends.script.command import command_lines
from jobterm.backends.script.description import describe
from jobterm.backends.script.library import functions
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.paths import persistent_word
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import ALREADY_CLAIMED
from jobterm.core.job import Job
from jobterm.core.resolve import filled, known_values, names_its_rank, work_dir

__all__ = ["ScriptOptions", "run_script"]

_OWN_LOG = 'exec </dev/null >>"$jobterm_here/log" 2>&1'
# Loading a locale would be a fifth of its time.
_MAKE_FOLDER = '(umask 077; LC_ALL=C exec mkdir -p "$jobterm_here") || exit 1\n'
_NOW = "${EPOCHSECONDS:-$(date +%s)}"


def run_script(job: Job, options: ScriptOptions) -> str:
    conducts = job.spec.copies > 1 and options.rank is None
    sections = [
        _preamble(job, options),
        _claim(options),
        _first_notes(job, options),
        supervision.traps(job, options, to_ranks=conducts),
        creates.before_command(job, options),
        *(_all_ranks(job, options) if conducts else _one_command(job, options)),
        '[ -z "$_helpers" ] || kill $_helpers 2>/dev/null',
        # A scheduler kills the copier when the script ends.
        "" if conducts or options.term_reaches == "script" else "await_copier 3",
        _verdict(job, options),
        creates.after_verdict(job, options),
        _ending(options),
    ]
    return "\n".join(section for section in sections if section) + "\n"


def _all_ranks(job: Job, options: ScriptOptions) -> list[str]:
    assert options.launcher, "a backend that has none refuses `nodes`"
    rank_script = run_script(job, ranks.rank_options(options, options.launcher))
    return [
        _OWN_LOG,
        ranks.launch_lines(job, options, rank_script),
        supervision.WAIT,
        f"judge_ranks {job.spec.node_count}",
    ]


def _one_command(job: Job, options: ScriptOptions) -> list[str]:
    rank, timed = options.rank, bool(options.watchdog and job.spec.time)
    relayed = options.term_reaches == "either"
    supervised = timed or relayed or options.sweep_up or rank is not None
    return [
        functions("processes", options) if supervised or options.timestamps else "",
        _log(job, options),
        _port(job, options),
        f"{functions('copier', options)}start_copier",
        f"(\ntrap - INT QUIT\n{command_lines(job, options)}) >&9 2>&9 8<&- 9>&- &",
        "_child=$!\nexec 9>&-",
        'note "child=$_child"' if supervised else "",
        'echo $_child >"$jobterm_here/pid"' if rank else "",
        supervision.term_relay(options) if relayed else "",
        # A point that ends at once would take longer to start these than to run.
        "await_copier 0.1\nif kill -0 $_child 2>/dev/null; then" if options.packed else "",
        supervision.watchdog(job, options) if timed else "",
        supervision.sampler(job, options) if options.timestamps else "",
        "fi" if options.packed else "",
        ranks.order_follower(options) if rank and rank.conducted else "",
        supervision.WAIT,
        "await_copier 0.2",
        ranks.NOTE_END if rank else "",
        supervision.AWAIT_SAVING if relayed else "",
        _await_container(job),
        supervision.sweep_up(job, options) if options.sweep_up else "",
        '[ -z "$jobterm_port" ] || rmdir "$jobterm_port"',
    ]


def _preamble(job: Job, options: ScriptOptions) -> str:
    # Dash drops exported functions such as `module`, and starts `cmd &` deaf to SIGINT.
    wanted = '[ -z "$jobterm_login" ]' if options.login else '[ -z "$BASH_VERSION" ]'
    again = 'jobterm_login=1 exec bash -l "$0" "$@"' if options.login else 'exec bash "$0" "$@"'
    alone = f"""jobterm_token={job.attempt.token}
JOBTERM_NODE_RANK=0 JOBTERM_HOST_ADDR=127.0.0.1 JOBTERM_MASTER_ADDR=127.0.0.1
JOBTERM_MASTER_PORT={20000 + job.id % 10000}"""
    launcher = options.launcher if job.spec.node_count > 1 or job.spec.tasks else None
    launching = launcher.functions if launcher else ""
    if launcher and job.spec.tasks and job.spec.node_count > 1:
        alone += f"\nJOBTERM_MASTER_ADDR={launcher.rank.address}"
    library = f". {quote(options.library)} || exit 1\n" if options.library else ""
    if library and options.packed:
        library = f"command -v print_hook >/dev/null || {library}"  # its worker has read it
    return f"""#!/bin/sh
# jobterm job {job.id}
if {wanted} && command -v bash >/dev/null; then {again}; fi
unset jobterm_login
set +aCefu # a login profile may have set these
{library}JOBTERM_ATTEMPT=${{1:-{job.attempt.number}}}
jobterm_run={quote(job.run_dir)}
jobterm_here=$jobterm_run/attempt-$JOBTERM_ATTEMPT
{launching}{ranks.rank_settings(job, options.rank) if options.rank else alone}"""


def _claim(options: ScriptOptions) -> str:
    """Write the shell that claims the attempt, so that of two copies of the script one runs."""
    if options.folder_made or options.packed:
        return f"""{_MAKE_FOLDER if options.packed else ""}set -C
true 2>/dev/null >"$jobterm_here/status" || {{
  [ ! -e "$jobterm_here/status" ] || exit {ALREADY_CLAIMED}
  exit 1
}}
set +C"""
    parent = '"$jobterm_attempt"' if options.rank else '"$jobterm_run"'
    return f"""[ -d {parent} ] || (umask 077; exec mkdir -p {parent}) || exit 1
mkdir "$jobterm_here" 2>/dev/null || {{
  [ ! -d "$jobterm_here" ] || exit {ALREADY_CLAIMED}
  echo "jobterm: cannot create $jobterm_here" >&2; exit 1
}}"""


def _first_notes(job: Job, options: ScriptOptions) -> str:
    lines = """note() { printf '%s\\n' "$@" 2>/dev/null >>"$jobterm_here/status"; }
{ read -r jobterm_boot </proc/sys/kernel/random/boot_id; } 2>/dev/null
_self=${BASHPID:-$$}
note "pid=$_self" "host=${HOSTNAME:-$(uname -n)}" "boot=$jobterm_boot" "token=$jobterm_token\""""
    if options.timestamps:
        lines += f'\nnote "started={_NOW}"'
    if options.rank:
        lines += "\n" + ranks.REGISTER
        if options.rank.conducted:
            return lines
    lines += f"\nprintf '%s' {quote(describe(job))} >\"$jobterm_run/job.toml\""
    if job.place.frozen:
        source = quote(job.place.frozen)
        lines += f"""
[ ! -s {source}.commit ] ||
  {{ read -r _commit <{source}.commit; echo "$_commit" >"$jobterm_run/git.commit"; }}
[ ! -s {source}.diff ] || cp {source}.diff "$jobterm_run/git.diff\""""
    return lines


def _log(job: Job, options: ScriptOptions) -> str:
    if not job.spec.log:
        return _OWN_LOG
    lines = [f"jobterm_log={persistent_word(job, job.spec.log)}"]
    if options.rank and not names_its_rank(job.spec.log):
        lines.append(
            "[ $JOBTERM_NODE_RANK = 0 ] || jobterm_log=$jobterm_log.rank$JOBTERM_NODE_RANK"
        )
    if options.rank:
        lines.append('ln -s "$jobterm_log" "$jobterm_here/log"')
    naming = "\n".join(lines)
    return f"""{shell_file("log")}{naming}
mkdir -p "${{jobterm_log%/*}}/" 2>/dev/null
take_log {quote(job.place.root + "/log-writers")} {job.launch_id}
true 2>/dev/null >>"$jobterm_log" || {{ note problem=log exit=1; exit 1; }}
exec </dev/null >>"$jobterm_log" 2>&1"""


def _port(job: Job, options: ScriptOptions) -> str:
    """Write the shell that reserves a port. That starts programs, so only if the job needs one."""
    spec = job.spec
    texts = (spec.command, spec.setup, spec.env, spec.resume_args, spec.resume_env, spec.container)
    if not (options.rank or "master_port" in repr(texts).lower()):
        return ""
    seed = f"${{{options.id_variable}:-{job.id}}}" if options.id_variable else job.id
    reserve = f"reserve_port {seed} || {{ note problem=port exit=1; exit 1; }}"
    if options.rank:
        reserve = f"""if [ $JOBTERM_NODE_RANK = 0 ]; then
  {reserve}
  echo "$JOBTERM_HOST_ADDR $JOBTERM_MASTER_PORT" >"$jobterm_attempt/master"
  note "master=$JOBTERM_HOST_ADDR $JOBTERM_MASTER_PORT"
fi"""
    return shell_file("port") + reserve


def _await_container(job: Job) -> str:
    if not job.spec.container:
        return ""
    from jobterm.backends.script.container import AWAIT_REMOVAL

    return AWAIT_REMOVAL


def _verdict(job: Job, options: ScriptOptions) -> str:
    lines = ["verdict=$code", '[ $code != 0 ] || [ -z "$_failed_rank" ] || verdict=1']
    lines += _keep_outputs(job)
    if job.spec.creates:
        lines += creates.verdict_lines(job, options)
    if job.spec.warn and not options.rank:
        # Saving a checkpoint and leaving, as the warning asks, is not finishing.
        unproven = job.spec.auto_resume and not job.spec.creates
        unfinished = "" if unproven else " || [ $verdict = 0 ]"
        lines.append(f'[ -z "$_warned" ]{unfinished} || note stop=timeout')
    lines.append(
        "[ $verdict != 0 ] || { while read -r line; do case $line in stop=*|signal=*) "
        'verdict=143;; esac; done <"$jobterm_here/status"; } 2>/dev/null'
    )
    return "\n".join(lines)


def _keep_outputs(job: Job) -> list[str]:
    """Copy to the persistent folder what no link took there, however the command ended."""
    spec, place = job.spec, job.place
    persistent = work_dir(job, persistent=True)
    with_code = (*place.frozen_folders, *place.mixed_folders)
    if persistent == work_dir(job) or not (spec.outputs or with_code):
        return []
    from jobterm.backends.project.outputs import kind_of
    from jobterm.backends.project.request import record_of

    values = known_values(job)
    relative = [each for each in spec.outputs if not filled(job, each).startswith(("/", "~"))]
    globs = [each for each in relative if kind_of(job, each) == "glob"]
    whole = [shell.word(each, values) for each in relative if each not in globs]
    matches = [shell.glob(each, values) for each in globs]
    matches += [
        quote(os.path.relpath(f"{place.source_dir}/{each}", persistent)) for each in with_code
    ]
    return [
        f"{shell_file('result')}(cd {quote(work_dir(job))} || exit",
        '[ -z "$BASH_VERSION" ] || shopt -s globstar 2>/dev/null',
        f"jobterm_failed=; [ $verdict = 0 ] && ! {creates.WAS_STOPPED} || jobterm_failed=1",
        f'[ $code = 0 ] || blame_folders "${{jobterm_log:-$jobterm_here/log}}" {" ".join(whole)}',
        f"keep_outputs {quote(persistent)} '' {' '.join(whole)}",
        f"keep_outputs {quote(persistent)} {quote(record_of(place.frozen))} {' '.join(matches)})",
    ]


def _ending(options: ScriptOptions) -> str:
    ended = f'"ended={_NOW}" ' if options.timestamps else ""
    lines = [options.last_words, f'note {ended}"exit=$code"']
    if options.rank and options.rank.conducted:
        lines.append(ranks.REPORT_VERDICT)
    if options.revive:
        lines += [
            "{ read -r _ _ _ parent _ </proc/$$/stat; } 2>/dev/null || parent=$(ps -o ppid= -p $$)",
            "if [ $parent != $PPID ] || [ $PPID = 1 ]; then",
            f"  {join(options.revive)} >/dev/null 2>&1 &\nfi",
        ]
    return "\n".join([*filter(None, lines), "exit $verdict"])
