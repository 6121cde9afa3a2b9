import os
import time

QUEUE = """
    [[job]]
    name = "train"
    command = "echo {seed} | tee results/{seed}.txt plots/{seed}.svg {run_dir}/model.pt own.log"
    sweep = { seed = "1..2" }
    creates = "results/{seed}.txt"
    outputs = ["plots"]
    log = "logs/{seed}.log"
    watch = "own.log"
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_results_logs_and_run_folders_come_back(jobterm, cluster, remote_folder, tmp_path):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"\nbackend = "direct"')
    jobterm.launch(QUEUE, "--remote", "cluster", "--wait")
    jobterm.write("results/mine.txt", "kept")
    newer = jobterm.write("plots/2.svg", "edited here")
    os.utime(newer, (time.time() + 60,) * 2)

    said = jobterm("pull", "train").stderr
    assert f"into {jobterm.project}" in said and f"kept {newer}, which is newer" in said
    names = ("results/1.txt", "results/2.txt", "plots/1.svg", "logs/2.log", "results/mine.txt")
    assert [jobterm.read(name) for name in names] == ["1\n", "2\n", "1\n", "2\n", "kept"]
    assert newer.read_text() == "edited here"
    folder = jobterm.project / "jobterm-runs" / os.path.basename(jobterm.job(1)["run_dir"])
    assert {"model.pt", "job.toml", "own.log"} <= files_in(folder)
    assert "Nothing new" in jobterm("pull", "train").stderr

    target, outside = tmp_path / "target", tmp_path / "outside"
    outside.mkdir()
    target.mkdir()
    (target / "results").symlink_to(outside)
    assert "a symlink leads out" in jobterm("pull", 1, "--to", target, code=1).stderr
    assert {"logs/1.log", "plots/1.svg"} <= files_in(target) and not files_in(outside)


def test_what_was_pulled_is_not_taken_for_a_change_of_the_code(jobterm):
    jobterm.sh("echo saved > {run_dir}/model.pt; false", "--snapshot")
    jobterm.reaches(1, "failed")
    assert "here already" in jobterm("pull", 1).stderr
    assert not files_in(jobterm.project)
    assert jobterm.json("pull", 1, "--to", ".")[0]["id"] == 1
    assert [path.read_text() for path in jobterm.project.glob("*/*/model.pt")] == ["saved\n"]
    jobterm("resume", 1)
    assert "not a folder" in jobterm("pull", 1, "--to", jobterm.config, code=2).stderr
