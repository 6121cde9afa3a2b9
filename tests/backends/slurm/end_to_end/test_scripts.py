"""A user's own sbatch scripts."""

from tests.backends.slurm.end_to_end.helpers import NEVER, lines_of, squeue
from tests.harness import until

VALUE = "a,b 'c' \"d\" $HOME"


def test_only_what_is_given_overrides_the_script(laptop, account):
    text = """
        #!/bin/bash
        #SBATCH --job-name=speech --partition=gpu --gres=gpu:a100:1
        #SBATCH -c 2 --mem=1G --time=7 --comment="my note"
        python train.py
    """
    script = laptop.write("train.sh", text)
    laptop("launch", "train.sh", *NEVER, "--gpus", "4", "--cpus", "80", "--memory", "240G")
    job = laptop.job(1)
    shown = account.run(f"scontrol show job {job['scheduler_id']}")
    for part in ("Partition=closed", "gpu:a100:4", "CPUs/Task=80", "MinMemoryNode=240G"):
        assert part in shown
    for part in ("JobName=speech", "TimeLimit=00:07:00", "Comment=my note"):
        assert part in shown
    assert account.run(f"scontrol write batch_script {job['scheduler_id']} -") == script.read_text()
    assert job["name"] == "speech"


def test_values_arrive_intact_and_its_logs_are_found(laptop):
    text = """
        #!/bin/bash
        #SBATCH -J fit --export=NONE
        #SBATCH --output="logs/%x out-%j.txt" -e logs/%j.err
        printf '%s\\n' "$EXPERIMENT" "$@"
        echo oh no >&2
        exit 7
    """
    laptop.write("my train.sh", text)
    laptop("launch", "my train.sh", "--env", f"EXPERIMENT={VALUE}", "--wait", "--", VALUE, code=1)
    job = laptop.job(1)
    assert (job["state"], job["exit_code"]) == ("failed", 7)
    assert job["log"].endswith(f"/logs/fit out-{job['scheduler_id']}.txt")
    assert laptop.log(1).splitlines() == [VALUE, VALUE]
    assert laptop.log(1, "--stderr") == "oh no\n"


def test_only_the_failed_tasks_of_its_array_are_resumed(laptop, account):
    text = """
        #!/bin/sh
        #SBATCH --array=1-7:2%3
        echo task $SLURM_ARRAY_TASK_ID | tee -a ~/ran
        [ -e ~/mended ] || [ $SLURM_ARRAY_TASK_ID -lt 4 ]
    """
    laptop.write("array.sh", text)
    laptop("launch", "array.sh", "--wait", code=1)
    assert laptop.states() == ["done", "done", "failed", "failed"]
    account.run("touch mended")
    laptop("resume", "last")
    laptop("wait", "1-4")
    assert sorted(lines_of(account, "ran")) == [f"task {n}" for n in (1, 3, 5, 5, 7, 7)]
    assert laptop.log(4) == laptop.log(4, "--attempt", "1") == "task 7\n"


def test_scripts_that_cannot_be_submitted(laptop, account):
    laptop.write("huge.sh", "#!/bin/sh\n#SBATCH --gres=gpu:64\ntrue\n")
    assert "not available" in laptop("launch", "huge.sh", code=1).stderr
    assert "unchanged" in laptop("launch", "huge.sh", "--retries", "2", code=2).stderr
    (laptop.project / "dos.sh").write_bytes(b"#!/bin/sh\r\n#SBATCH -c 1\r\ntrue\r\n")
    assert "dos2unix" in laptop("launch", "dos.sh", code=2).stderr
    assert squeue(account) == {}


def test_an_any_of_dependency_cannot_join_the_order_of_a_batch(laptop, account):
    other = account.run("sbatch --parsable -p closed --wrap true").strip()
    laptop.write("any.sh", f"#!/bin/sh\n#SBATCH -d afterok:{other}?afternotok:{other}\ntrue\n")
    steps = """job = [{ command = "true" }, { script = "any.sh" }, { command = "true" }]"""
    laptop.launch(steps, code=1)
    laptop("wait", 1, 3)
    assert laptop.states() == ["done", "failed", "done"]
    assert "launch it alone" in laptop.job(2)["reason"]


def test_a_scripts_variables_do_not_change_how_it_is_submitted(laptop):
    laptop.write("say.sh", "#!/bin/sh\necho $array $waits $sbatch\n")
    flags = ("--env", "array=a", "--env", "waits=b", "--env", "sbatch=c")
    laptop("launch", "say.sh", *flags, "--wait", timeout=60)
    assert laptop.log(1) == "a b c\n"


def test_python_in_a_script_is_unbuffered_unless_told_otherwise(laptop):
    laptop.write("say.sh", '#!/bin/sh\necho "[$PYTHONUNBUFFERED]"\n')
    laptop("launch", "say.sh", "--wait")
    laptop("launch", "say.sh", "--env", "PYTHONUNBUFFERED=", "--wait")
    assert (laptop.log(1), laptop.log(2)) == ("[1]\n", "[]\n")


def test_a_script_means_what_sbatch_makes_of_it(laptop, account):
    arrays = {
        "#SBATCH--array=1-4": 4,
        "#PBS -t 1-3": 3,
        "#SBATCH --arr=[1-5:2]%2": 3,
        "#SBATCH -a 1-2,": 2,
    }
    for number, line in enumerate(arrays):
        laptop.write(f"{number}.sh", f"#!/bin/sh\n{line}\ntrue\n")
    laptop.write("cpus.sh", "#!/bin/sh\n#SBATCH --tasks-per-n=4 --mem-per-c=1G\ntrue\n")
    steps = "".join(f'[[job]]\nscript = "{number}.sh"\n' for number in range(4))
    steps += '[[job]]\nscript = "cpus.sh"\ncpus = 8\nmemory = "16G"\n'
    laptop.launch(steps, "-p", "closed", "--time", "1-00")
    queue = squeue(account, "TimeLimit", "tres-alloc")
    ours = [job["scheduler_id"] for job in laptop.jobs()]
    assert (sorted(ours), len(ours)) == (sorted(queue), sum(arrays.values()) + 1)
    assert queue[ours[-1]][0] == "1-00:00:00"
    assert queue[ours[-1]][1].startswith("cpu=8,mem=16G,")


def test_a_resumed_task_counts_its_whole_array_or_resume_warns(laptop, account):
    body = """#SBATCH --array=0-3 --export=NONE
echo $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT to $SLURM_ARRAY_TASK_MAX
[ -e ~/mended ] || [ $SLURM_ARRAY_TASK_ID != 1 ]
"""
    for shell in ("bash", "sh"):
        laptop.write(f"{shell}.sh", f"#!/bin/{shell}\n{body}")
    laptop.launch('order = "any"\njob = [{ script = "bash.sh" }, { script = "sh.sh" }]')
    laptop("wait", "1-8", code=1)
    account.run("touch mended")
    assert "SLURM_ARRAY_TASK_COUNT" in laptop("resume", 6, "--dry-run").stderr
    assert "SLURM_ARRAY_TASK_COUNT" not in laptop("resume", 2).stderr
    laptop("wait", 2)
    assert laptop.log(2) == "1 of 4 to 3\n"


def test_a_log_is_found_after_a_rename_and_without_any_record(laptop, account):
    text = """
        #!/bin/sh
        #SBATCH -J first --chdir=sub --output=%x-%j.out
        scontrol update JobId=$SLURM_JOB_ID JobName=second
        pyton
    """
    laptop.write("own.sh", text)
    laptop.write("sub/keep")
    laptop("launch", "own.sh", "--wait", code=1)
    assert "pyton: not found" in laptop.log(1)
    assert laptop.job(1)["reason"].endswith("or load it in the script")

    account.wrap("sacct", "echo 'accounting storage is disabled' >&2; exit 1")
    account.wrap("squeue", "true")
    laptop("launch", "own.sh")
    laptop.reaches(2, "lost")
    until(lambda: "pyton: not found" in laptop("logs", 2, code=None).stdout)
