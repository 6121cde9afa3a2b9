"""Each shell is typed into in tmux, as its completion is only there when it is interactive."""

import subprocess

import pytest

from tests.harness import until

SHELLS = {
    "bash": ("bash --norc", 'eval "$(jobterm completion bash)"'),
    "zsh": ("zsh -f", 'autoload compinit; compinit -D -u; eval "$(jobterm completion zsh)"'),
    "fish": ("fish --no-config", "jobterm completion fish | source"),
}
TYPED = {
    "jobterm canc": "jobterm cancel",
    "jobterm logs spe": "jobterm logs speech-model",
    "jobterm run --gpu-mem": "jobterm run --gpu-memory",
    "jobterm ls --remote big": "jobterm ls --remote big-cluster",
    "jobterm ls --state fa": "jobterm ls --state failed",
    "jobterm launch que": "jobterm launch queue.toml",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_verbs_jobs_flags_remotes_and_files(jobterm, tmp_path, shell):
    def tmux(*words):
        argv = ["tmux", "-S", tmp_path / "tmux", "-f", "/dev/null", *words]
        return subprocess.check_output(argv, env=environment, cwd=jobterm.project, text=True)

    def screen():
        return tmux("capture-pane", "-p")

    environment = jobterm.env | {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    jobterm.configure("[remote.big-cluster]")
    jobterm.write("queue.toml")
    for name in ("speech-model", "$(touch hit)"):
        jobterm("run", "--hold", "--name", name, "true")
    program, loading = SHELLS[shell]
    tmux("new-session", "-d", "-x", "150", program)
    tmux("send-keys", f"{loading}; echo load''ed", "Enter")
    until(lambda: "loaded" in screen(), screen)
    for typed, completed in TYPED.items():
        tmux("send-keys", "C-u", typed, "Tab")
        until(lambda: completed in screen(), screen)  # noqa: B023
    assert not (jobterm.project / "hit").exists()
