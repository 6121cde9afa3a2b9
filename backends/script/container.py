"""The part of the run script that picks one of the job's containers on its machine."""

import os
from collections.abc import Callable
from shlex import join, quote

from jobterm.backends import shell
from jobterm.backends.script.paths import persistent_word, working_word
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job
from jobterm.core.resolve import filled, is_inside, known_values, persistent_path, work_dir
from jobterm.core.spec import Container, parse_mount

BARE = "none"
_ALWAYS_FORWARDED = ("JOBTERM_*", "PYTHONUNBUFFERED")
_BASH_IF_ANY = 'exec "$(command -v bash || echo /bin/sh)" -c "$@"'

# The GPUs are free, and the attempt over, only once the container is gone.
AWAIT_REMOVAL = """for _ in $(seq 300); do
  grep -qsx guarded=1 "$jobterm_here/status" || break
  grep -qsx removed=1 "$jobterm_here/status" && break
  kill -s USR1 $(sed -n 's/^guard=//p' "$jobterm_here/status") 2>/dev/null
  sleep 0.1
done"""


def in_container(job: Job, code_for: Callable[[Container], str]) -> str:
    """Shell code that runs `code_for` the first usable container, with "$@" passed on."""
    spec = job.spec
    patterns = join([*_ALWAYS_FORWARDED, *spec.env, *spec.resume_env, *spec.pass_env])
    lines = [
        shell_file("container"),
        f"_guard={quote(shell_file('guard'))}",
        f"_forwarded=$(exported {patterns})",
        f"_wants_gpus={'1' if spec.gpu_count else '$SLURM_JOB_GPUS'}",
        f"_host_network={'1' if spec.node_count > 1 else ''}",
    ]
    for container in spec.container:
        code = quote(code_for(container))
        if container.image == BARE:
            lines.append(f'record container={BARE}\nexec "${{BASH:-sh}}" -c {code} jobterm "$@"')
        else:
            lines.append(_try_container(job, container, code))
    return "\n".join([*lines, "record problem=container; exit 1\n"])


def _try_container(job: Job, container: Container, code: str) -> str:
    values = known_values(job)
    own_shm = any(word.startswith(("--shm-size", "--ipc")) for word in container.args)
    image = _image_word(job, container.image)
    return f"""its_mounts() {{
{_mounts(job, container)}
}}
its_args() {{ add {shell.words(container.args, values)}; }}
_own_shm={"1" if own_shm else ""}
if try_image {image}; then
  post_guard {shell.word(container.image, values)}
  add -c {quote(_BASH_IF_ANY)} jobterm
  case $_engine in docker | podman) add {_first_process(job)} ;; esac
  add {code} jobterm "$@"
  eval "exec $_line"
fi"""


def _first_process(job: Job) -> str:
    """Write the words that put a relay of signals before a command that is shell code."""
    if not isinstance(job.spec.command, str):
        return ""
    relay = "".join(map(shell_file, ("listeners", "become", "processes", "contained")))
    return join([relay, "jobterm", "/bin/sh", "-c", _BASH_IF_ANY, "jobterm"])


def _image_word(job: Job, image: str) -> str:
    """Write an image as a shell word, and a file as its absolute path.

    Being large, the file is often not in the frozen copy.
    """
    name = filled(job, image)
    is_file = name.startswith(("/", "./", "../", "~")) or name.endswith((".sif", ".simg"))
    if not is_file or "://" in name:
        return shell.word(image, known_values(job))
    return _first_there(working_word(job, image), persistent_word(job, image))


def _first_there(first: str, second: str) -> str:
    if first == second:
        return first
    return f'"$(file={first}; [ -e "$file" ] || file={second}; printf %s "$file")"'


def _mounts(job: Job, container: Container) -> str:
    """Write the shell that mounts the job's folders, each at its own path, and its `mounts`.

    Outer ones go first, as Apptainer mounts in order.
    """
    place, values = job.place, known_values(job)
    asked = [parse_mount(each) for each in container.mounts]
    calls = {}
    folders = {job.run_dir, place.frozen, place.source_dir, work_dir(job)} - {"", "/"}
    for folder in folders:
        if not any(is_inside(folder, other) for other in folders - {folder}):
            calls[folder] = f"mount_own {quote(folder)}"
    for mount in asked:
        source = _first_there(persistent_word(job, mount.source), working_word(job, mount.source))
        target = shell.word(mount.target, values) if mount.target else source
        calls[persistent_path(job, mount.target or mount.source)] = (
            f"mount_at {source} {target}{' ro' if mount.read_only else ''}"
        )
    # The script's own files there must stay writable, whatever `mounts` says of a folder above.
    calls[job.run_dir] = f"mount_own {quote(job.run_dir)}"
    ordered = [calls[path] for path in sorted(calls, key=lambda path: (len(path), path))]
    return "\n".join([*ordered, *_results_elsewhere(job), ":"])


def _results_elsewhere(job: Job) -> list[str]:
    spec = job.spec
    calls = [
        f"mount_linked {quote(persistent_path(job, path))}{mode}"
        for paths, mode in ((spec.outputs, ""), (spec.inputs, " ro"))
        for path in paths
    ]
    if spec.creates:
        folder = os.path.dirname(persistent_path(job, spec.creates))
        if not any(is_inside(folder, top) for top in (job.place.source_dir, job.run_dir)):
            calls.append(f"mount_own {quote(folder)}")
    return calls
