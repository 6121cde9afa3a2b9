"""Resume, and start from a step."""

from tests.tui.seat import seated, steps

NOTE = "echo {name} >> ran"


async def test_the_morning_after_read_the_log_mend_the_script_and_resume(jobterm, queue):
    jobterm.write("job.py", "def load():\n    raise ValueError('bad [/shape]')\nload()\n")
    queue(steps("order = 'sequence'", one=NOTE, two=f"python job.py && {NOTE}", three=NOTE))
    async with seated() as seat:
        await seat.shows({1: "done", 2: "failed", 3: "done"})
        await seat.go_to(2)
        await seat.sees("Traceback (most recent call last)", "failed: ValueError: bad [/shape]")
        jobterm.write("job.py", "print('mended')")
        await seat.press("r")
        await seat.shows({2: "done"})
        await seat.sees("│ mended")
        assert jobterm.read("ran").split() == ["one", "three", "two"]

        await seat.press("a")
        await seat.sees_dialog("Which log", "attempt 1")
        await seat.press("j", "enter")
        await seat.sees("    raise ValueError('bad [/shape]')")

        await seat.press("s")
        await seat.sees_dialog("Run queue again from step 1?", "2 two", "3 three", "▶ No")
        await seat.press("y")
        await seat.until(lambda: len(jobterm.read("ran").split()) == 5)
        assert jobterm.read("ran").split()[3:] == ["two", "three"]


async def test_starting_from_a_waiting_step_skips_those_before_it(jobterm, queue):
    gated = f"{NOTE}\nwait_for = [{{ file = 'never' }}]"
    queue(steps("order = 'sequence'", one=gated, two=NOTE, three=NOTE))
    async with seated() as seat:
        await seat.go_to(3)
        await seat.press("s")
        await seat.sees_dialog("Start queue from step 2?", "1 one", "2 two")
        await seat.press("y")
        await seat.shows({1: "skipped", 2: "skipped", 3: "done"})
        assert jobterm.read("ran") == "three\n"


async def test_starting_from_a_step_goes_on_with_a_batch_that_a_failure_stopped(queue):
    queue(steps("on_failure = 'stop'", one="false", two="true", three="true"))
    async with seated() as seat:
        await seat.shows({1: "failed", 2: "held", 3: "held"})
        await seat.go_to(2)
        await seat.press("s")
        await seat.shows({1: "failed", 2: "done", 3: "done"})


async def test_resume_asks_which_code_and_takes_other_resources(jobterm, queue, context):
    jobterm.write("job.sh", 'echo "old $MODE"; exit 3')
    queue(steps(frozen="sh job.sh\nsnapshot = true"))
    async with seated() as seat:
        await seat.shows({1: "failed"})
        jobterm.write("job.sh", 'echo "new $MODE"')
        await seat.go_to(1)
        await seat.run("another command")
        await seat.sees_dialog("Resume 1 frozen")
        await seat.fill("CPUs", "2")
        await seat.press("tab", "tab", "tab", *" --env MODE=careful --fresh")
        await seat.sees("Changes: cpus, env", "Starts afresh")
        await seat.press("enter")
        await seat.sees_dialog("The code has changed")
        await seat.press("j", "enter")
        await seat.sees("new careful")
        job = context.store.get(1)
        assert (job.spec.cpus, job.attempt.fresh) == (2, True)


async def test_a_done_job_runs_again_alone_once_its_results_are_named(jobterm, queue):
    step = "echo {name} >> ran; echo x > {name}.json\ncreates = '{name}.json'"
    queue(steps("order = 'sequence'", one=step, two=step))
    async with seated() as seat:
        await seat.shows({1: "done", 2: "done"})
        await seat.go_to(1)
        await seat.press("r")
        await seat.sees_dialog("Run 1 one again?", "one.json", "▶ No")
        await seat.press("y")
        await seat.until(lambda: jobterm.read("ran").split() == ["one", "two", "one"])
        await seat.go_to(2)
        await seat.run("although done")
        await seat.sees_dialog("Run 2 two again?", "two.json")
