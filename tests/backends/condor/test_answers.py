"""Reading the tools' answers, in shapes that one small pool does not produce."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobterm.backends.base import Capacity
from jobterm.backends.condor import ads, tail
from jobterm.backends.condor.capacity import offers
from jobterm.backends.condor.control import priorities
from jobterm.backends.condor.dialect import Condor
from jobterm.backends.condor.foreign_jobs import as_jobs
from jobterm.backends.condor.jobfiles import environment_file
from jobterm.backends.condor.states import analysis, sighting
from jobterm.backends.condor.submit import job_id
from jobterm.backends.condor.syntax import id_parts
from jobterm.backends.condor.transfer import paths_for
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Job, Site
from jobterm.core.spans import Chunk
from jobterm.core.spec import Spec
from tests.backends.condor.samples import event, job


def test_no_output_is_an_empty_queue_and_half_an_answer_is_an_error():
    assert ads.parse_ads("") == ads.parse_ads("[\n]\n") == []
    with pytest.raises(ActionFailed, match="cut short"):
        ads.parse_ads('[\n{"ClusterId": 1},\n{"Clu')


def test_jobs_fold_by_dag_then_batch_name_then_cluster():
    queue = {
        "1.0": {"cmd": "/usr/bin/condor_dagman", "jobbatchname": "a.dag+1"},
        "2.0": {"dagmanjobid": 1, "dagnodename": "A", "jobbatchname": "a.dag+1"},
        **{key: {"jobbatchname": "seeds"} for key in ("3.0", "4.0")},
        **{key: {"cmd": "/x/train.sh"} for key in ("5.0", "5.1", "6.0")},
    }
    jobs = as_jobs(Site("c", "condor"), {k: ad | {"jobstatus": 1} for k, ad in queue.items()})
    assert [each.batch_id for each in jobs] == [1, 1, 3, 3, 5, 5, 6]
    assert [each.name for each in jobs[1:5]] == ["A", "seeds", "seeds", "train.sh"]


def test_static_and_partitionable_slots_add_up():
    def slot(machine, state, cpus, gpus, **more):
        return {"machine": machine, "state": state, "cpus": cpus, "gpus": gpus, **more}

    slots = [
        slot("a", "Unclaimed", 6, 1, memory=2048, gpus_devicename="A40"),
        slot("a", "Claimed", 2, 3),
        slot("b", "Drained", 8, 0),
    ]
    assert offers(slots, "") == [
        Capacity("a", "A40", 1, 4, 6, 8, "2G memory free"),
        Capacity("b", "", 0, 0, 0, 8, "not taking jobs"),
    ]


@pytest.mark.parametrize(
    ("report", "words"),
    [
        ("[0]  3  A\n[1]  2  B\n[2]  0  [0] && [1]\n", "no machine meets all of (A) && (B)"),
        ("[0]  0  A\n  4 match but are serving other users", "the machines that match it are busy"),
        ("  2 reject your job because of their own", "refuse it by their own policy"),
        ("  3 slots match and are willing to run your job", "a machine can run it"),
    ],
)
def test_an_analysis_becomes_one_sentence(report, words):
    assert words in analysis(report)


@given(st.permutations(range(8)), st.lists(st.integers(-3, 3), min_size=8, max_size=8))
def test_priorities_give_any_order(order, before):
    queue = {f"{n // 3}.{n % 3}": {"jobprio": before[n]} for n in range(8)}
    wanted = [list(queue)[n] for n in order]
    now = {key: ad["jobprio"] for key, ad in queue.items()} | priorities(wanted, queue)
    assert sorted(queue, key=lambda key: (-now[key], id_parts(key))) == wanted


def test_moving_one_job_to_the_top_changes_one_priority():
    queue = {f"1.{n}": {} for n in range(100)}
    assert priorities(["1.99", *list(queue)[:99]], queue) == {"1.99": 1}


def test_a_full_tail_is_placed_after_the_last_one():
    log = b"".join(b"line %d\n" % n for n in range(200_000))
    size = 1 << 20
    last = Chunk(log[5000 : 5000 + size], 5000, 5000 + size, 0)
    assert tail.window_start(last, log[90_000 : 90_000 + size]) == 90_000


def test_results_travel_only_to_jobs_that_may_need_them():
    first = job(1, spec={"creates": "results/a.json", "inputs": ("x/data", "y/data")})
    second = job(2, step=1, after_steps=(0,))
    assert paths_for([first], [first, second]).sent == ["x", "y"]
    assert paths_for([second], [first, second]).sent == ["results"]


def found_in(folder, log, part):
    (folder / "events").write_text(log)
    script = f"{Condor.submit_shell}\nqueue() {{ :; }}; find_part parts/{part}"
    return subprocess.check_output(["sh", "-c", script], cwd=folder, text=True).strip()


def test_a_submission_is_found_among_the_notes_of_a_newer_schedd(tmp_path):
    notes = '    [ JobBatchName = "b" ]\n    p0123456789ab\n'
    log = event(0, "7.0").replace("...", f"{notes}...")
    assert job_id(found_in(tmp_path, log, "p0123456789ab"), "0") == "7.0"
    assert found_in(tmp_path, log, "0123456789ab") == ""


def test_the_processes_of_several_clusters_are_numbered_through(tmp_path):
    keys = ["9.0", "9.1", "10.0", "11.0", "11.1"]
    log = "".join(event(0, key).replace("...", "    00000000001e\n...") for key in keys)
    part_id = found_in(tmp_path, log, "00000000001e")
    assert [job_id(part_id, str(index)) for index in range(5)] == keys


def test_a_launch_on_the_submit_machine_leaves_a_slot_its_credentials_and_an_image_its_path():
    shell = {"KRB5CCNAME": "mine", "X509_USER_PROXY": "mine", "PATH": "/mine", "SEED": "1"}
    job = Job(id=1, backend="condor", spec=Spec(command="x", condor={"container_image": "a.sif"}))
    exported = environment_file(job, shell, "", away=False)
    assert "SEED" in exported and "mine" not in exported


def test_a_busy_pool_is_put_in_plain_words():
    ad = {"jobstatus": 1, "lastrejmatchreason": "PREEMPTION_REQUIREMENTS == False "}
    assert sighting(ad, "1").reason == "waiting for a machine: those that match it are busy"
