"""Going on on another machine, from the newest checkpoint."""

import pytest

# Each attempt makes three steps, saving after each, and only the sixth step succeeds.
TRAIN = """
step=0; [ -z "$2" ] || step=$(cat "$2/step")
for _ in 1 2 3; do
  step=$((step + 1)); echo "step $step/6 loss=0.$((9 - step))"
  mkdir -p "$1/at-$step"; echo $step >"$1/at-$step/step"
  touch -d "@$((1700000000 + step))" "$1/at-$step"
done
[ $step = 6 ]
"""


def train(jobterm, folder, *flags):
    jobterm.write("train.sh", TRAIN)
    keys = ("--checkpoint", f"{folder}/at-*", "--resume-args", "{checkpoint}")
    [job] = jobterm.ids("run", *keys, *flags, "--", "sh", "train.sh", folder)
    assert jobterm.reaches(job)["state"] == "failed"
    return job


@pytest.mark.parametrize(
    ("folder", "first", "then", "remote"),
    [
        ("{run_dir}/saved", (), ("--remote", "a"), "a"),
        ("saved", ("--remote", "a"), ("--local",), None),
        ("saved", ("--remote", "a,b"), ("--remote", "b", "--backend", "slurm"), "b"),
    ],
)
def test_it_goes_on_under_its_id_with_one_curve(lab, jobterm, folder, first, then, remote):
    job = train(jobterm, folder, *first)
    assert "goes on from at-3" in jobterm("resume", job, *then).stderr
    ended = jobterm.reaches(job)
    assert (ended["state"], ended["remote"], ended["attempt"]) == ("done", remote, 2)
    assert jobterm.log(job).startswith("step 4/6")
    assert jobterm.log(job, "--attempt", 1).startswith("step 1/6")
    curve = jobterm("metrics", job, "--csv").stdout
    assert all(f"0.{digit}" in curve for digit in range(3, 9)), curve


def test_a_job_that_cannot_go_stays_as_it_was(lab, jobterm):
    job = train(jobterm, "saved", "--remote", "a")
    assert "either --remote" in jobterm("resume", job, "--local", "--remote", "b", code=2).stderr
    assert "never start" in jobterm("resume", job, "--remote", "b", "--gpus", 3, code=2).stderr
    assert "name a member" in jobterm("resume", job, "--remote", "lab", code=2).stderr
    jobterm("resume", job, "--remote", "b", "--dry-run")
    lab["a"].relay.cut()
    assert "--fresh" in jobterm("resume", job, "--remote", "b", code=1).stderr
    lab["a"].relay.restore()
    jobterm.write("train.sh", "exit 7")
    assert "--same-code" in jobterm("resume", job, "--remote", "b", code=2).stderr
    stayed = jobterm.job(job)
    assert (stayed["state"], stayed["remote"], stayed["attempt"]) == ("failed", "a", 1)
    jobterm("resume", job, "--remote", "b", "--same-code", "--wait")


def test_resume_args_need_a_pattern_to_go_elsewhere(lab, jobterm):
    job = jobterm.sh('echo [{resume_args}]; [ -n "$MEMBER" ]', "--resume-args", "again")
    jobterm.reaches(job)
    assert "--checkpoint PATTERN" in jobterm("resume", job, "--remote", "a", code=2).stderr
    jobterm("resume", job, "--remote", "a", "--fresh", "--wait")
    assert jobterm.log(job) == "[]\n"
