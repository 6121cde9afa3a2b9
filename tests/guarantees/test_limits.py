"""Past a stated limit, a refusal before anything is expanded. Below it, linear cost."""

import sys

import pytest

from jobterm.actions.launch.launch import Request, launch
from jobterm.actions.launch.request import from_file
from jobterm.actions.view.job_view import JobView
from jobterm.core.errors import BadInput
from jobterm.core.store import disk
from jobterm.runner.client import lock_path

JOB = '[[job]]\ncommand = "x"\n'
# Most of these could never be expanded, so a refusal shows that they were not.
TOO_MUCH = {
    "sweep": (JOB + 'sweep = { a = "1..999999999999", b = "1..999999999999" }', "100,000"),
    "one job more": (JOB + 'sweep.a = "1..100000"\n' + JOB, "100,001 jobs"),
    "padded ranges": (JOB + "sweep.a = [" + '"00000..99999",' * 60_000 + "]", "100,000"),
    "file": (JOB + "#" * (1 << 20), "1 MiB"),
    "steps": ("[[job]]\n" * 10_001, "10,000 steps"),
    "parameters": ("".join(f"params.p{n} = 1\n" for n in range(1001)) + JOB, "1,000 parameters"),
    "arrays": ("a = " + "[" * 400_000 + "]" * 400_000, "16 levels"),
    "tables": (JOB + "env" + ".a" * 20 + " = 1", "16 levels"),
    "text": (f'[[job]]\nsweep.a = "1..100000"\ncommand = "{"x" * 900_000}"', "512 MiB"),
    "filling": (f'params.a = "{"x" * 400_000}"\n[[job]]\ncommand = "{"{a}" * 150_000}"', "4 MiB"),
    "format": ('params.a = 1\n[[job]]\ncommand = "{a:9999999999d}"', "cannot format"),
}
GROWING = {
    "sweep": lambda n: f'{JOB}sweep.a = "1..{n}"\ncreates = "{{a}}"\nlock = "{{a}}"\n{JOB}',
    "steps": lambda n: "".join(
        f'{JOB}name = "s{i}"\nafter = {[f"s{i - 1}"][:i]}\n' for i in range(n)
    ),
}


@pytest.mark.parametrize(("text", "said"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_past_a_limit_nothing_is_stored(jobterm, context, text, said):
    with pytest.raises(BadInput, match=said):
        launch(context, Request(from_file(str(jobterm.write("big.toml", text)))))
    assert context.store.next_id() == 1


def lines_run(work):
    """Unlike time, this count is the same on every machine."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("text_for", GROWING.values(), ids=GROWING)
def test_launching_and_listing_cost_the_same_for_each_further_job(jobterm, context, text_for):
    def cost(size):
        def work():
            ids.extend(launch(context, Request(from_file(str(path)))).ids)
            JobView(context).refresh()

        ids, path = [], jobterm.write(f"{size}.toml", text_for(size))
        lines = lines_run(work)
        context.store.update(ids, lambda job: job._replace(state="done"))
        context.store.remove(ids)
        return lines

    with disk.locked(lock_path(context)):  # so that no runner starts them
        _, small, middle, large = map(cost, (10, 100, 200, 400))
    assert (large - middle) / 200 < 1.1 * (middle - small) / 100
