import tomllib

from jobterm.core.conditions import condition_path
from jobterm.core.resolve import work_dir

QUEUE = r"""
    name = "speech"
    on_failure = "stop"
    wait_for = [{ log = "logs/old.log", finished = true }, { at = "2099-01-31 22:00" }]

    [params]
    epochs = 200

    [[job]]
    name = "train-{lr}"
    command = ["python", "train.py", "{lr}", "{seed:03d}", "{epochs}", "{{seed}}", "é \" \n"]
    sweep = { lr = [1e-3, 3e-4], seed = "1..5" }
    cwd = "src"
    time = "{seed}h"
    warn = { signal = "USR1", before = "5m" }
    env = { MODE = "fast {lr}" }
    creates = "results/{lr}-{seed}.json"
    checkpoint = "{run_dir}/*.pt"
    resume_args = ["--resume", "{checkpoint}"]
    progress = 'chunk (\d+) of (\d{3})'
    slurm = { exclusive = true }

    [[job]]
    command = "bench {model.size} {range} --token=$TOKEN | awk '{print $1}'"
    sweep = [{ model.size = "s", range = "1..3" }, { model.size = "l", range = "1..3" }]
    wait_for = { file = "ready" }

    [[job]]
    name = "report"
    command = "python report.py"
    after = ["train-{lr}"]
"""


def meaning(job):
    waits = [(condition_path(job, c) if c.log else c.at, c.finished) for c in job.batch_wait_for]
    order = (job.step, job.in_sequence, job.stop_on_failure, job.after_steps, job.after_ids)
    spec = job.spec._replace(cwd=work_dir(job))
    return job.batch, job.label, dict(job.params), spec, order, waits, job.site


def relaunched(jobterm, tmp_path, *refs):
    """Their export, and the ids that it makes when it is launched from another folder."""
    exported = jobterm("export", *refs)
    (tmp_path / "again.toml").write_text(exported.stdout)
    return exported, jobterm.ids(
        "launch", "again.toml", "--hold", "--allow-duplicate", cwd=tmp_path
    )


def test_launching_an_export_gives_the_same_jobs(jobterm, context, tmp_path):
    jobterm.write("src/train.py")
    ids = jobterm.launch(QUEUE, "--hold", "--set", "epochs=5", "--retries", 2)
    exported, again = relaunched(jobterm, tmp_path, "speech")
    assert [*map(meaning, context.jobs(again))] == [*map(meaning, context.jobs(ids))]
    file = tomllib.loads(exported.stdout)
    assert (file["params"], exported.stderr) == ({"epochs": "5"}, "")
    assert file["job"][0]["sweep"] == {"lr": ["1e-3", "3e-4"], "seed": "1..5"}
    assert file["job"][0]["time"] == "{seed}h"

    jobterm("edit", 2, "--cpus", 2)
    exported, again = relaunched(jobterm, tmp_path, "1-4,7,13")
    jobs = context.jobs(again)
    points = [(job.params["lr"], job.params["seed"], job.spec.cpus) for job in jobs[:-1]]
    assert points[2:] == [("1e-3", "4", None), ("3e-4", "2", None), ("1e-3", "2", 2)]
    assert jobs[-1].after_steps == tuple(range(jobs[-1].step))
    assert "steps of their own" in exported.stderr
    assert "no longer comes after" in jobterm("export", 13).stderr


def test_single_jobs_keep_what_they_wait_for(jobterm, context, tmp_path):
    for flags in ([], [], ["--after", 1, "--after", 2]):
        jobterm("run", "--hold", *flags, "--", "echo", "a b")
    _, again = relaunched(jobterm, tmp_path, "2-3")
    first, second = context.jobs(again)
    assert (second.after_ids, second.after_steps, second.in_sequence) == ((1,), (0,), False)
    assert (first.name, second.name, second.spec.command) == ("echo", "echo", ("echo", "a b"))
    assert work_dir(second) == str(jobterm.project)


def test_no_secret_is_printed(jobterm):
    flags = ["--env", "HF_TOKEN=hush1", "--env", "DB=pg://me:hush2@db/x", "--env", "MODE=fast"]
    flags += ["--notify", "http://127.0.0.1/hush3", "--sweep", "password=hush4,hush5"]
    jobterm("run", "--hold", *flags, "--", "train", "--api-key", "hush6", "{password}")
    exported = jobterm("export", "last")
    assert "hush" not in exported.stdout + exported.stderr
    [step] = tomllib.loads(exported.stdout)["job"]
    assert (step["env"], step["pass_env"]) == ({"MODE": "fast"}, ["HF_TOKEN", "DB"])
    for said in ("HF_TOKEN looks secret", "--notify URL", "secret in command", "secret in sweep"):
        assert said in exported.stderr


def test_remote_jobs_and_scripts_keep_their_place(
    jobterm, context, cluster, remote_folder, tmp_path
):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"')
    jobterm.write("array.sh", "#!/bin/sh\n#SBATCH --array=1-2\necho $1\n")
    ids = jobterm.ids("launch", "array.sh", "--remote", "cluster", "--hold", "--", "a b")
    exported = jobterm("export", *ids)
    assert exported.stderr.endswith("add -- 'a b'\n") and "tasks" not in exported.stderr
    assert exported.stdout.startswith("# a file cannot hold the arguments of array.sh: add --")
    other = jobterm.sh("true", "--hold")
    assert "with --only 0, and add -- 'a b'" in jobterm("export", *ids, other).stderr
    (tmp_path / "again.toml").write_text(exported.stdout)
    again = jobterm.ids("launch", "again.toml", "--hold", "--", "a b", cwd=tmp_path)
    for old, new in zip(context.jobs(ids), context.jobs(again), strict=True):
        assert (new.site, new.task, new.name) == (old.site, old.task, old.name)
        assert new.spec._replace(cwd="") == old.spec and new.place.project == old.place.project
