from jobterm.runner.sites.detect import known_remotes


def test_hosts_of_included_files_are_offered_once_and_patterns_are_not(
    context, tmp_path, monkeypatch
):
    (tmp_path / ".ssh/config.d").mkdir(parents=True)
    (tmp_path / ".ssh/config").write_text("Include config.d/* missing\nHost desk *.edu # mine\n")
    (tmp_path / ".ssh/config.d/lab").write_text("host=gpu1 gpu2\nInclude ~/.ssh/config\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("JOBTERM_SSH_CONFIG", raising=False)
    assert sorted(known_remotes(context)) == ["desk", "gpu1", "gpu2"]
