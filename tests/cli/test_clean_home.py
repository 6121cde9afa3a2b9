"""With none of jobterm's variables set, as nearly every user has it."""

import pytest

from tests.harness import blocked_on


@pytest.mark.parametrize("xdg", [False, True])
def test_commands_and_the_runner_find_the_same_state_and_config(jobterm, tmp_path, xdg):
    home = tmp_path / "a home"
    state, config = (home / "s", home / "c") if xdg else (home / ".local/state", home / ".config")
    unset = ("JOBTERM_", "XDG_")
    jobterm.env = {name: value for name, value in jobterm.env.items() if not name.startswith(unset)}
    jobterm.env["HOME"] = str(home)
    if xdg:
        jobterm.env |= {"XDG_STATE_HOME": str(state), "XDG_CONFIG_HOME": str(config)}
    jobterm.home, jobterm.config = state / "jobterm", config / "jobterm/config.toml"
    jobterm.config.parent.mkdir(parents=True)
    jobterm.configure(local="cpus = 1")

    first = jobterm.sh(f"{blocked_on('go')}; echo first >>order; jobterm run -- touch nested")
    second = jobterm.sh("echo second >>order")
    assert jobterm.reaches(first, "running")["run_dir"].startswith(str(jobterm.home))
    jobterm.waits_because(second, "CPU")
    jobterm.write("go")
    jobterm("wait", first, second)
    jobterm("wait", 3)
    assert jobterm.read("order") == "first\nsecond\n"
    assert (jobterm.project / "nested").exists()
    assert jobterm.home.stat().st_mode & 0o777 == 0o700
