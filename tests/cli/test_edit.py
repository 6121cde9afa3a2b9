from pathlib import Path


def test_a_value_that_is_wrong_once_filled_in_is_refused_and_the_text_is_kept(jobterm, tmp_path):
    job_id = jobterm.sh("echo {a}", "--hold", "--sweep", "a=x")
    editor = {"EDITOR": "sed -i '1i cpus = \"{a}\"'", "VISUAL": "", "TMPDIR": str(tmp_path)}
    said = jobterm("edit", job_id, code=2, env=editor).stderr
    assert "cpus: expected a whole number" in said
    assert 'cpus = "{a}"' in Path(said.rpartition("your text is in ")[2].strip()).read_text()
    assert "cpus" not in jobterm.json("show", job_id)["keys"]


def test_an_ended_job_takes_a_goal_and_is_ranked_by_it(jobterm):
    lines = ("step 1 loss=0.9 acc=0.5", "step 2 loss=0.5 acc=0.8", "step 3 loss=0.4 acc=0.7")
    job_id = jobterm.sh("; ".join(f"echo {line}" for line in lines))
    assert jobterm.reaches(job_id)["best"] == {"name": "loss", "value": 0.4, "step": 3}
    [edited] = jobterm.json("edit", job_id, "--goal", "max acc")
    assert edited["best"] == {"name": "acc", "value": 0.8, "step": 2}
    assert jobterm.job(job_id) == edited
    said = jobterm("edit", job_id, "--goal", "min loss", "--cpus", 2, code=1).stderr
    assert "only a waiting job" in said


def test_prune_without_optuna_gets_the_install_line_whenever_it_is_set(jobterm, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['optuna'] = None")
    job_id = jobterm.sh("true", "--hold", "--goal", "min loss")
    for words in (["run", "--goal", "min loss", "--prune", "true"], ["edit", job_id, "--prune"]):
        said = jobterm(*words, code=2, env={"PYTHONPATH": str(tmp_path)}).stderr
        assert "pip install 'jobterm[search]'" in said
