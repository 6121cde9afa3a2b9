import subprocess

import pytest

from tests.harness import blocked_on, until

SHOW = 'echo "[$CUDA_VISIBLE_DEVICES] $CUDA_DEVICE_ORDER"'


def test_a_gpu_is_held_from_dispatch_though_the_job_has_not_allocated(jobterm, gpus):
    first, second, third = (jobterm.sh(blocked_on(f"go{n}"), "--gpus", 1) for n in range(3))
    assert jobterm.reaches(first, "running")["gpu_ids"] == [0]
    assert jobterm.reaches(second, "running")["gpu_ids"] == [1]
    jobterm.waits_because(third, f"GPU 0 is used by {first}")
    assert [gpu["jobs"] for gpu in jobterm.json("gpus")] == [[first], [second]]
    jobterm.write("go1")
    assert jobterm.reaches(third, "running")["gpu_ids"] == [1]


def test_a_job_sees_only_the_gpus_that_it_asked_for(jobterm, gpus):
    none = jobterm("run", "--shell", "--follow", "--", SHOW)
    assert "[] PCI_BUS_ID" in none.stdout
    assert "asks for no GPU" in none.stderr
    for flags, seen in ((("--gpus", 2), "[0,1]"), (("--gpu-type", "3080ti"), "[1]")):
        assert seen in jobterm("run", "--shell", "--follow", *flags, "--", SHOW).stdout


def test_the_launching_shell_and_the_config_limit_the_gpus(jobterm, gpus):
    limited = jobterm.sh(SHOW, "--gpus", 1, "--wait", env={"CUDA_VISIBLE_DEVICES": "1"})
    assert jobterm.job(limited)["gpu_ids"] == [1]
    jobterm.configure(local="gpu_ids = [1]")
    assert "[local] gpu_ids allows 1" in jobterm("run", "--gpus", 2, "--", "true", code=2).stderr


def test_others_processes_and_memory_are_respected_and_cpu_jobs_go_past(jobterm, gpus, clock):
    jobterm.configure(local='gpu_settle = "1h"')
    gpus.install("24564 5000 0 RTX 4090", "12288 300 0 RTX 3080 Ti")
    stranger = gpus.occupy(1, 10)
    waiting = jobterm.sh("true", "--gpus", 1)
    jobterm.sh("true", "--wait")
    jobterm.waits_because(waiting, "GPU 0 has 4.9G in use; GPU 1 is used by")
    assert "sleep 600" in jobterm("gpus").stdout
    stranger.kill()
    stranger.wait()
    jobterm.waits_because(waiting, "GPU 1 was in use a moment ago")
    clock.advance(3600)
    assert jobterm.reaches(waiting)["gpu_ids"] == [1]


def test_a_desktop_leaves_a_gpu_free_and_doctor_names_another_daemon(jobterm, gpus):
    gpus.occupy(0, 176, "/usr/libexec/gnome-remote-desktop-daemon")
    gpus.occupy(0, 30, "nvidia-cuda-mps-server")
    gpus.occupy(1, 176, "streamd")
    assert [gpu["free"] for gpu in jobterm.json("gpus")] == [True, False]
    assert 'gpu_ignore = ["streamd"] in [local]' in jobterm("doctor", code=None).stdout
    jobterm.configure(local='gpu_ignore = ["streamd"]\ngpu_settle = 0')
    jobterm.sh("true", "--gpus", 2, "--wait")


def test_an_exclusive_card_is_not_shared_and_a_newcomer_is_warned_of(jobterm, gpus):
    (gpus.folder / "exclusive").touch()
    unmarked = f"env -i FAKE_NVML={gpus.folder} CUDA_VISIBLE_DEVICES=1"
    whole = jobterm.sh(f"{unmarked} sh -c '{gpus.CLAIM}; {blocked_on('go')}'; :", "--gpu-ids", 1)
    flags = ("--gpu-memory", "2G", "--gpu-ids", 0)
    first, second = (jobterm.sh(blocked_on("go"), *flags) for _ in range(2))
    jobterm.waits_because(second, f"GPU 0 is used by {first}")
    until(lambda: jobterm.json("gpus")[1]["processes"])
    assert jobterm.job(whole)["warnings"] == []
    stranger = gpus.occupy(1)
    [warning] = until(lambda: jobterm.job(whole)["warnings"])
    assert warning.startswith("it shares GPU 1 with") and f"sleep (pid {stranger.pid})" in warning


def test_jobs_share_a_gpu_by_memory(jobterm, gpus):
    flags = ("--gpu-memory", "10G", "--gpu-ids", 0)
    sharers = [jobterm.sh(f"{gpus.CLAIM}; {blocked_on('go')}", *flags) for _ in range(3)]
    whole = jobterm.sh("true", "--gpu-ids", 0)
    jobterm.reaches(sharers[1], "running")
    jobterm.waits_because(sharers[2], "of 10G needed")
    assert jobterm.states() == ["running", "running", "queued", "queued"]
    jobterm.write("go")
    jobterm("wait", whole, *sharers)


def test_a_large_job_is_not_starved_by_small_ones(jobterm, gpus):
    small = jobterm.sh(blocked_on("go"), "--gpus", 1)
    large = jobterm.sh("echo large >>trace", "--gpus", 2)
    later = jobterm.sh("echo later >>trace", "--gpus", 1)
    jobterm.waits_because(later, f"kept for {large}")
    jobterm.write("go")
    jobterm("wait", small, large, later)
    assert jobterm.read("trace") == "large\nlater\n"


def test_a_gpu_is_freed_only_when_every_descendant_is_gone(jobterm, gpus):
    first = jobterm.sh(f"setsid sh -c '{blocked_on('go')}' &", "--gpu-ids", 0)
    second = jobterm.sh("true", "--gpu-ids", 0)
    jobterm.waits_because(first, "its command has ended")
    assert jobterm.job(second)["state"] == "queued"
    jobterm.write("go")
    jobterm("wait", first, second)


def test_an_unreadable_gpu_is_not_free_and_the_others_work(jobterm, gpus):
    gpus.install("-1 0 0 RTX 4090", "12288 300 0 RTX 3080 Ti")
    assert jobterm.job(jobterm.sh("true", "--gpus", 1, "--wait"))["gpu_ids"] == [1]
    jobterm.waits_because(jobterm.sh("true", "--gpu-ids", 0), "fallen off the bus")


def test_a_driver_mismatch_is_named_and_waited_out(jobterm, gpus):
    (gpus.folder / "init_error").write_text("18")
    queued = jobterm("run", "--gpus", 1, "--", "true")
    assert "differ in version" in queued.stderr
    jobterm.waits_because(1, "differ in version")
    (gpus.folder / "init_error").unlink()
    assert jobterm.reaches(1)["state"] == "done"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--gpus", 3), "it needs 3 GPUs"),
        (("--gpu-ids", 5), "it needs GPU 5"),
        (("--gpu-memory", "80G"), "with 80G"),
        (("--gpus", 1, "--env", "CUDA_VISIBLE_DEVICES=0"), "--gpu-ids 0"),
        (("--cpus", 64), "it needs 64 CPUs"),
        (("--wait-for", "gpu_free=7"), "GPU 7"),
    ],
)
def test_what_this_machine_can_never_give_is_refused(jobterm, gpus, flags, words):
    assert words in jobterm("run", *flags, "--", "true", code=2).stderr
    assert jobterm.jobs() == []


@pytest.mark.gpu
def test_a_real_card_is_listed_and_given_to_one_job_at_a_time(jobterm):
    query = ["nvidia-smi", "--query-gpu=index,memory.total", "--format=csv,noheader,nounits"]
    lines = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    listed = jobterm.json("gpus")
    assert [f"{gpu['index']}, {gpu['memory_total']}" for gpu in listed] == lines
    free = next(gpu["index"] for gpu in listed if gpu["free"])
    first = jobterm.sh(f"{SHOW}; {blocked_on('go')}", "--gpu-ids", free)
    second = jobterm.sh("true", "--gpu-ids", free)
    until(lambda: f"[{free}]" in jobterm.log(first))
    jobterm.waits_because(second, f"is used by {first}")
    jobterm.write("go")
    jobterm("wait", first, second)
