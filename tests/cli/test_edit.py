from pathlib import Path


def test_a_value_that_is_wrong_once_filled_in_is_refused_and_the_text_is_kept(jobterm, tmp_path):
    job_id = jobterm.sh("echo {a}", "--hold", "--sweep", "a=x")
    editor = {"EDITOR": "sed -i '1i cpus = \"{a}\"'", "VISUAL": "", "TMPDIR": str(tmp_path)}
    said = jobterm("edit", job_id, code=2, env=editor).stderr
    assert "cpus: expected a whole number" in said
    assert 'cpus = "{a}"' in Path(said.rpartition("your text is in ")[2].strip()).read_text()
    assert "cpus" not in jobterm.json("show", job_id)["keys"]
