"""Scenarios of what a job is given."""

import json
from collections import defaultdict

from tests.backends.conformance.bench import scenario

WORDS = [
    "",
    " a  b ",
    "'",
    '"',
    "\\",
    "$(Process)",
    "$$(Name)",
    "%j",
    "$HOME",
    "a\nb",
    "é",
    "a,b=c",
]


@scenario(f"""
    [[job]]
    name = "it's 100% \\"odd\\""
    command = {json.dumps(["python3", "echo.py", *WORDS])}
    env = {{ {", ".join(f"V_{n:02} = {json.dumps(word)}" for n, word in enumerate(WORDS))} }}
    pass_env = ["PASSED_*"]
    remote = "@REMOTE"
    backend = "@BACKEND"
""")
def arguments_and_environment_arrive_byte_for_byte(run):
    (job,) = run.done()
    assert json.loads(run.log()) == [WORDS, [run.jobterm.env["PASSED_ON"], *WORDS]]
    assert job["name"] == """it's 100% "odd\""""
    assert (job["remote"] or "", job["backend"]) == (run.target.remote, run.target.backend)


@scenario("""
    [defaults]
    snapshot = true
    cwd = "sub"
    inputs = ["../data"]
    outputs = ["kept"]
    [[job]]
    setup = "GREETING=hello"
    command = "echo $GREETING $(cat here.txt ../data/set.txt) | tee kept/out.txt kept/own.log"
    log = "kept/first.log"
    watch = ["kept/own.log"]
    runs_dir = "@HOME/my runs"
    [[job]]
    command = "cat kept/out.txt"
""")
def files_reach_a_job_and_its_results_last(run):
    first, _ = run.done()
    assert run.log(0) == run.log(1) == "hello codedata\n"
    assert run.shell("cat 'my runs'/*/job.toml").startswith(f"id = {first['id']}\n")
    # Other scenarios' temporary folders come and go meanwhile, which `find` complains of.
    persistent = run.shell("find . -path '*/project*/sub/kept/*' -type f || :").split()
    assert sorted(path.rpartition("/")[2] for path in persistent) == [
        "first.log",
        "out.txt",
        "own.log",
    ]
    assert "kept/own.log" in run.jobterm("show", first["id"]).stdout


@scenario("""
    [[job]]
    command = "cat mark.txt; echo new >left.txt"
    remote_dir = "@HOME/there"
""")
def a_job_runs_in_a_folder_that_is_already_there(run):
    run.done()
    assert (run.log(), run.shell("cat there/left.txt")) == ("there\n", "new\n")


@scenario("""
    order = "any"
    [defaults]
    command = "echo [$CUDA_VISIBLE_DEVICES] $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE; grep -E '^Request(Cpus|Memory) ' ${_CONDOR_JOB_AD:-/dev/null} | cut -d' ' -f3"
    [[job]]
    gpus = 1
    gpu_type = "@GPU"
    cpus = 2
    memory = "300M"
    [[job]]
""")  # noqa: E501
def resources_are_asked_for(run):
    run.done()
    devices, *granted = run.log(0).split()
    assert devices != "[]" and "," not in devices
    assert granted == ([] if run.target.backend == "direct" else ["2", "300"])
    assert run.log(1).split()[0] == "[]"


@scenario("""
    [[job]]
    command = "echo $CUDA_VISIBLE_DEVICES"
    gpu_ids = [1]
""")
def a_gpu_is_chosen_by_number(run):
    run.done()
    assert run.log() == "1\n"


@scenario("""
    [[job]]
    command = "echo $CUDA_VISIBLE_DEVICES"
    gpu_memory = "20G"
""")
def a_gpu_is_chosen_by_memory(run):
    run.done()
    assert run.log().strip() in ("0", "1", "GPU-0000a100")


def assert_two_ranks(run):
    run.done()
    assert [run.log(0, "--rank", rank) for rank in (0, 1)] == ["0 of 2\n", "1 of 2\n"]


@scenario("""
    [[job]]
    command = "echo {node_rank} of {nnodes}"
    nodes = 2
""")
def a_job_spans_nodes(run):
    assert_two_ranks(run)


@scenario("""
    [[job]]
    setup = "echo once; export FROM=setup"
    command = "echo $SLURM_PROCID of $SLURM_NTASKS $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $FROM"
    nodes = 2
    tasks = 2
    cpus = 6
""")
def tasks_are_started_together(run):
    run.done()
    expected = [f"{task} of 4 node{1 + task // 2} 3 setup" for task in range(4)]
    assert sorted(run.log().splitlines()) == [*expected, "once"]


@scenario("""
    [[job]]
    command = "echo $SLURM_JOB_PARTITION"
    slurm = { partition = "closed" }
    partition = "gpu"
    account = ""
    qos = "normal"
""")
def shorthands_are_options_of_their_scheduler(run):
    run.done()
    assert run.log().split() == (["gpu"] if run.target.backend == "slurm" else [])


@scenario("""
    [[job]]
    command = "echo {node_rank} of {nnodes}"
    hosts = ["cluster", "second"]
""")
def a_job_spans_hosts(run):
    assert_two_ranks(run)


@scenario("""
    [[job]]
    command = ["python", "-c", "import sys; print(sys.prefix)"]
    python_env = true
""")
def a_job_runs_in_the_environment_that_was_built_for_it(run):
    run.done()
    assert "/envs/" in run.log()


@scenario("""
    order = "any"
    [defaults]
    command = "echo bare"
    [[job]]
    container = ["./absent.sif", "none"]
    [[job]]
    container = "./absent.sif"
""")
def a_container_that_cannot_be_used_is_passed_over_only_if_allowed(run):
    assert "container" in run.reach("done", "failed")[1]["reason"]
    assert (run.log(0).split()[-1], run.attempts(0)[0]["container"]) == ("bare", "none")


@scenario("""
    [[job]]
    command = "echo $SLURM_JOB_PARTITION; grep ^Project ${_CONDOR_JOB_AD:-/dev/null}; true"
    slurm = { partition = "gpu" }
    condor = { "+Project" = '"job {id}"' }
""")
def each_scheduler_takes_its_own_table(run):
    (job,) = run.done()
    expected = defaultdict(str, slurm="gpu", condor=f'Project = "job {job["id"]}"')
    assert run.log().strip() == expected[run.target.backend]
