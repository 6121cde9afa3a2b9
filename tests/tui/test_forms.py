"""New job, open a file, clone and edit."""

import threading

from textual import events

from jobterm.actions.launch.launch import launch
from jobterm.core.resolve import shown_command
from tests.tui.seat import seated, steps


async def test_a_newcomer_is_told_what_to_press_and_queues_a_sweep(jobterm, context):
    jobterm.write("train_model.sh", 'echo "lr is $1"')
    async with seated(size=(80, 24)) as seat:
        await seat.sees("No jobs yet", "n  queue a command")
        await seat.press("n", "enter")
        await seat.sees_dialog("✗ Type a command")
        await seat.type("sh train_")
        await seat.sees("sh train_model.sh")
        await seat.press("right")
        seat.app.post_message(events.Paste(" {lr}"))
        await seat.sees("$ sh train_model.sh {lr}")
        await seat.fill("Time limit", "90")
        await seat.sees("✗ Time limit", "90 is ambiguous")
        await seat.press("enter", "m")
        await seat.fill("Sweep", "lr=1e-3,3e-4")
        await seat.sees("2 queued", "$ sh train_model.sh 1e-3", "would start now")
        assert context.store.next_id() == 1
        await seat.press("enter")
        await seat.shows({1: "done", 2: "done"})
        await seat.sees("lr is ")
        assert context.store.get(2).spec.time == 5400

        await seat.press("n", "s")
        await seat.sees_dialog("sh train_model.sh {lr}")


async def test_the_cursor_goes_to_a_job_that_ended_before_its_launch_returned(context, monkeypatch):
    shown = threading.Event()

    def late(*args, **options):
        launched = launch(*args, **options)
        assert shown.wait(60)
        return launched

    monkeypatch.setattr("jobterm.tui.actions.launch.launch", late)
    async with seated() as seat:
        await seat.press("n", *"echo quick", "enter")
        await seat.shows({1: "done"})
        await seat.until(lambda: not context.store.live_batches())
        seat.app.feed.update()
        await seat.until(lambda: seat.main_screen.view_model.answers == seat.app.feed.asked)
        shown.set()
        await seat.sees("│ quick")


async def test_a_launch_that_fails_gives_the_form_back_as_it_was(jobterm, context):
    async with seated() as seat:
        await seat.press("n", *"echo precious")
        await seat.fill("Flags", "--snapshot --inputs absent")
        await seat.sees("1 queued")
        await seat.press("enter")
        await seat.until(lambda: any(entry.role == "bad" for entry in seat.app.message_log))
        await seat.sees_dialog("echo precious", "--inputs absent", "✗")


async def test_a_form_that_was_closed_opens_as_it_was_left_until_it_is_queued(jobterm, context):
    async with seated() as seat:
        await seat.press("n", *"echo --lr {lr}")
        await seat.sees("{lr} is no parameter")
        await seat.press("escape", "n")
        await seat.fill("Sweep", "lr=1")
        await seat.press("enter")
        await seat.shows({1: "done"})
        assert jobterm.log(1) == "--lr 1\n"
        await seat.press("n")
        await seat.sees_dialog("Type a command.")


async def test_a_queue_file_lists_its_steps_to_start_from(jobterm, context):
    note = "echo {name} {epochs} >> ran"
    head = "[params]\nepochs = 200"
    jobterm.write("plans/night.toml", steps(head, first=note, second=note, third=note))
    jobterm.write("broken.toml", "[[job]]\ncomand = 'true'")
    async with seated() as seat:
        await seat.press("o", *"broken.toml", "enter")
        await seat.sees("broken.toml:2", "Did you mean 'command'")
        await seat.press("o", *"pl")
        await seat.sees_dialog("▶ plans/")
        await seat.press("tab")
        await seat.sees("▶ plans/night.toml")
        await seat.press("enter")
        await seat.sees_dialog("Start night from step", "0 first", "2 third")
        await seat.press("j", "enter")
        await seat.sees_dialog("Launch night.toml from step 1", "2 queued, 1 skipped")
        await seat.fill("Parameters", "epochs=5")
        await seat.sees("$ echo second 5")
        await seat.press("enter")
        await seat.shows({1: "skipped", 2: "done", 3: "done"})
        assert jobterm.read("plans/ran") == "second 5\nthird 5\n"
        await seat.press("o")
        await seat.sees_dialog("Recent", "night.toml")


async def test_a_tab_that_comes_before_the_list_of_files_still_completes(jobterm, context):
    jobterm.write("plans/night.toml")
    typed = threading.Event()
    async with seated() as seat:
        seat.app.background("paths", lambda: typed.wait(60), bool)  # as a slow disk would
        await seat.press("o", *"pl", "tab")
        typed.set()
        await seat.sees("▶ plans/night.toml")


async def test_clone_keeps_argv_parameters_and_secrets_that_it_does_not_show(queue, context):
    text = """
        [[job]]
        name = "train"
        command = ["echo", "two words", "{lr}", "{seed}"]
        env = { HF_TOKEN = "hunter2" }
        retries = 2
        sweep = { lr = [1e-3], seed = "1..2" }
    """
    queue(text, hold=True)
    async with seated() as seat:
        await seat.press("3", "c")
        await seat.sees_dialog("seed=1,2", "lr=1e-3", "--retries 2", "2 queued")
        assert "hunter2" not in seat.text
        await seat.fill("Flags", "--retries 2 --env A=b --hold")
        await seat.press("enter")
        await seat.shows({3: "held", 4: "held"})
        old, new = context.jobs([2, 4])
        assert new.spec == old.spec._replace(env={"HF_TOKEN": "hunter2", "A": "b"})
        assert shown_command(new) == "echo 'two words' 1e-3 2"


async def test_a_clone_names_its_folder_and_stays_on_its_machine(jobterm, context):
    jobterm.write("elsewhere/.keep")
    jobterm.sh("true", cwd=jobterm.project / "elsewhere")
    jobterm.configure('[defaults]\nbackend = "slurm"')
    async with seated(size=(80, 24)) as seat:
        await seat.go_to(1)
        await seat.press("c")
        await seat.sees_dialog("/project/elsewhere")
        await seat.press("enter")
        await seat.shows({2: "done"})
        assert seat.row(2).backend == "direct"


async def test_clone_does_not_turn_chosen_points_into_a_grid(queue):
    queue(steps(a="true {x} {y}\nsweep = [{ x = 1, y = 1 }, { x = 2, y = 2 }]"), hold=True)
    async with seated() as seat:
        await seat.press("3", "c")
        await seat.sees("cannot spell these points")
        await seat.press("enter", "j", "c")
        await seat.sees_dialog("x=1 y=1", "1 queued")


async def test_edit_changes_only_what_was_typed_and_is_undone(queue, context):
    queue(steps(a="echo a\ntime = '1h'\nretries = 1", b="echo b\ntime = '2h'"), hold=True)
    before = context.jobs([1, 2])
    async with seated() as seat:
        await seat.press("3", "ctrl+a", "e")
        await seat.sees_dialog("Edit 2 jobs", "Nothing is changed yet")
        await seat.fill("GPUs", "64")
        await seat.sees("can never start")
        await seat.fill("GPUs", "")
        await seat.fill("CPUs", "2")
        await seat.fill("Flags", "")
        await seat.press("enter")
        await seat.sees("Changed cpus, retries of 2 jobs.")
        wanted = [job.spec._replace(cpus=2, retries=0) for job in before]
        assert [job.spec for job in context.jobs([1, 2])] == wanted
        await seat.press("u")
        await seat.sees("Undid the edit")
        assert context.jobs([1, 2]) == before

        await seat.press("escape", "G", "e")
        await seat.sees_dialog("Edit 2 b")
        await seat.fill("Command", "echo edited")
        await seat.fill("Flags", "--after 1")
        await seat.press("enter")
        await seat.sees("Changed after, command of 2 b.")
        await seat.press("ctrl+a", "h")
        await seat.shows({2: "done"})
        await seat.sees("edited")
        assert context.store.get(2).after_ids == (1,)


async def test_a_pasted_command_keeps_all_its_lines_and_enter_may_follow_at_once(jobterm, context):
    async with seated() as seat:
        await seat.press("n")
        await seat.sees_dialog("New job")
        seat.app.post_message(events.Paste("echo one \\\r  two\recho three\r"))
        seat.app.post_message(events.Key("enter", "\r"))
        await seat.shows({1: "done"})
    assert jobterm.log(1) == "one two\nthree\n"


async def test_gpus_in_words_are_answered_with_the_three_forms(jobterm, context):
    async with seated() as seat:
        await seat.press("n", *"true")
        await seat.fill("GPUs", "two")
        await seat.sees_dialog("✗ Write how many (2), which (#0,1)")


async def test_a_renamed_point_does_not_rename_its_sweep(jobterm, context):
    jobterm("run", "--hold", "--name", "train", "--sweep", "seed=1..3", "--", "echo", "{seed}")
    jobterm("edit", 1, "--name", "odd")
    async with seated() as seat:
        await seat.sees("train ×3")
        await seat.press("3", "g", "right")
        await seat.sees("1  odd seed=1", "2  seed=2")
