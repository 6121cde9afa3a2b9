"""Choosing jobs by a filter, a tag or a joined batch, and giving them parameters."""

import subprocess

from tests.harness import blocked_on, until


def ids(jobs):
    return [job["id"] for job in jobs]


def test_a_filter_chooses_the_jobs_of_any_command(jobterm, tmp_path):
    jobterm("run", "--wait", "--sweep=lr=0.1,0.2", "--tags=a,B", "--", "echo", "loss={lr}")
    jobterm.sh("echo loss=nan; exit 1", "--wait", cwd=tmp_path, code=1)
    jobterm("run", "--hold", "--sweep=n=1..3", "--", "echo", "--depth", "4")

    def found(where, *words):
        return sorted(ids(jobterm.json("ls", *words, "--where", where)))

    assert found("tag:b loss<0.15") == [1]
    assert found("loss=nan") == found("!project:.") == found("!project:proj") == [3]
    assert found("since:7d depth=4.0 n!=2") == [4, 6]
    assert found("since:2999-01-01") == []
    assert found("state:done", "2-6") == [2]
    assert jobterm.json("show", "--where=state:failed")["project"] == str(tmp_path)

    for slip, told in (
        ("", "empty"),
        ("batch:", "needs a value"),
        ("!los<1", "Did you mean 'loss'"),
        ("!stat:done", "Did you mean 'state'"),
        ("since:7", "such as 12h"),
        ("tag:none", "no job matches"),
    ):
        assert told in jobterm("cancel", "--where", slip, code=2).stderr
    assert "JOBS, or --where" in jobterm("cancel", code=2).stderr
    assert ids(jobterm.json("cancel", "--where=state:held", "--where=n>1")) == [5, 6]
    assert jobterm.job(4)["state"] == "held"


def test_tags_and_notes_outlast_a_resume_and_keep_a_job_from_clean(jobterm):
    first = jobterm.sh(f"{blocked_on('go')}; exit 1")
    jobterm.reaches(first, "running")
    jobterm("tag", "keep,paper", first)
    jobterm("note", first, "no", "warm-up [b]")
    jobterm.write("go")
    jobterm.reaches(first)
    jobterm("resume", first, "--wait", code=1)
    [job] = jobterm.json("tag", "PAPER", "--remove", "--where", "note:warm")
    assert (job["tags"], job["note"]) == (["keep"], "no warm-up [b]")
    assert "one word" in jobterm("tag", "two words", first, code=2).stderr
    jobterm.sh("true", "--wait")
    assert "kept 1: tagged keep" in jobterm("clean", "1-2", "--yes", "--force").stderr
    assert ids(jobterm.jobs()) == [first]
    assert jobterm.json("note", first, "")[0]["note"] is None


def test_single_commands_join_a_batch_of_their_project(jobterm, tmp_path):
    def run(*flags, **options):
        command = ("printf", "[%s]", "{overrides}", "end")
        return jobterm("run", "--wait", *flags, "--", *command, **options)

    run("--name=trial")
    run("--name=trial")
    run("--batch=trial", "--set=lr=1e-3", "--set=model.name=a b; c")
    run("--batch=trial", cwd=tmp_path)
    run("--batch=trial", "--sweep=lr=1,2")
    assert ids(jobterm.jobs("trial")) == [2, 3, 5, 6]
    assert [jobterm.log(each) for each in (2, 3, 6)] == [
        "[end]",
        "[lr=1e-3][model.name=a b; c][end]",
        "[lr=2][end]",
    ]
    assert "printf lr=1e-3" in jobterm("ls", 3).stdout
    assert '"{overrides}"' in jobterm("export", 3).stdout
    assert "cannot name a batch" in run("--batch=12", code=2).stderr


def test_resume_sets_a_parameter_or_a_value_in_the_command(jobterm):
    code = "printf '[%s]' {overrides} --batch-size 64 x=1; exit 1"
    jobterm.sh(code, "--set=n=1", "--name=t{n}", "--cpus={n}", "--wait", code=1)
    sets = ("--set=n=2", "--set=batch_size=1 6", "--set=new=$x")
    jobterm("resume", 1, *sets, "--wait", code=1)
    assert jobterm.log(1) == "[n=2][new=$x][--batch-size][1 6][x=1]"
    job = jobterm.json("show", 1)
    assert (job["name"], job["params"], job["keys"]["cpus"]) == ("t2", {"n": "2", "new": "$x"}, 2)

    jobterm("run", "--wait", "--", "false", "--depth=3", code=1)
    assert "Did you mean 'depth'" in jobterm("resume", 2, "--set=dept=4", code=2).stderr
    jobterm("resume", 2, "--set=k=5", "--wait", "--", "echo", "{k}")
    assert jobterm.log(2) == "5\n"


def test_wait_any_returns_with_the_first_to_end(jobterm):
    jobterm.sh(blocked_on("go"))
    jobterm.sh("exit 3")
    assert jobterm("wait", "1-2", "--any", code=1).stdout == "2\n"
    assert jobterm("wait", 1, "--any", "--timeout=0s", code=124).stdout == ""
    jobterm.write("go")
    assert ids(jobterm.json("wait", "1-2", "--any", "--where=!state:failed")) == [1]


def test_a_job_has_the_commit_that_it_ran(jobterm):
    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.check_output(command, cwd=jobterm.project, text=True).strip()

    def commit():
        git("commit", "-qm", "more", "--allow-empty")
        return git("rev-parse", "HEAD")

    jobterm.write("train.py")
    git("init", "-q")
    git("add", ".")
    first = commit()
    jobterm.sh("true", "--hold")
    jobterm.sh("true", "--hold", "--snapshot")
    assert jobterm.job(1)["commit"] == first
    second = commit()
    jobterm("release", "1-2")
    jobterm("wait", "1-2")
    until(lambda: [job["commit"] for job in jobterm.jobs()] == [second, first])
