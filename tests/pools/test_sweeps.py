"""Searches and pipelines whose points spread over a pool."""

from tests.pools.conftest import CONFIG


def test_a_search_draws_for_every_member(lab, jobterm, gpus):
    jobterm.configure(CONFIG.format(partition="gpu"))
    search = ("--samples", 12, "--search", "tpe", "--goal", "min loss", "--max-parallel", 8)
    flags = ("--remote", "lab", "--gpus", 1, "--sweep", "x=uniform(0, 1)", *search)
    jobterm("run", *flags, "--", "sh", "-c", "sleep 2; echo loss={x}")
    jobterm("wait", "last")
    jobs = jobterm.json("results", "last")
    assert len(jobs) == 12 and len({job["remote"] for job in jobs}) > 1
    assert all(job["metrics"]["loss"] == float(job["params"]["x"]) for job in jobs)


def test_a_point_gets_its_predecessors_file_on_another_machine(lab, jobterm):
    jobterm.launch("""
        [[job]]
        name = "make"
        remote = "a,b"
        sweep = { s = ["x", "y"] }
        command = "echo {s} >out/{s}.txt"
        creates = "out/{s}.txt"
        [[job]]
        remote = "local"
        after_each = "make"
        command = "cat out/{s}.txt"
    """)
    jobterm("wait", "last")
    assert [jobterm.log(3), jobterm.log(4)] == ["x\n", "y\n"]


def test_a_pattern_is_matched_on_the_first_member(lab, jobterm):
    lab["b"].run("mkdir -p reads && touch reads/s1.fq")
    jobterm("run", "--remote", "b,a", "--sweep-from", "~/reads/{s}.fq", "--", "echo", "{s}")
    jobterm("wait", "last")
    assert jobterm.log(1) == "s1\n"


def test_packing_needs_one_scheduler(lab, jobterm):
    flags = ("--remote", "lab", "--pack", 2, "--sweep", "n=1..4")
    assert "lab is a pool" in jobterm("run", *flags, "--", "echo {n}", code=2).stderr
