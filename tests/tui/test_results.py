from tests.tui.seat import seated

SWEEP = """
    [[job]]
    name = "fit"
    sweep = { lr = [1, 2, 3, 4], seed = [1, 2] }
    command = "echo epoch 1 val_loss=0.{lr}{seed}; echo epoch 2 val_loss=$((9 - {lr}))"
"""


def first_id(seat):
    return next(line for line in seat.text.splitlines() if "▌" in line).strip("│▌* ").split()[0]


async def test_results_are_ranked_sorted_averaged_plotted_and_compared(jobterm, queue):
    jobterm("wait", *queue(SWEEP))
    async with seated(size=(160, 45)) as seat:
        await seat.sees("8 done · best val_loss 0.11")
        await seat.press("b")
        await seat.sees_dialog("min val_loss (a guess)", "last val_loss", "top 6 of 8", "└──")
        assert first_id(seat) == "1"
        await seat.press("right", "s")
        await seat.sees("last val_loss▲")
        assert first_id(seat) == "7"
        await seat.press("s")
        assert first_id(seat) in "12"
        await seat.press("m")
        await seat.sees("0.115 ± 0.0071")
        await seat.press("m")
        await seat.sees("last val_loss")
        await seat.press("g", "space", "j", "space", "d")
        await seat.sees("Diff", "parameters", "best val_loss")
        await seat.press("escape", "enter")
        await seat.no_longer_sees("Results")
        assert seat.at in "34"


async def test_plots_lead_with_the_goal_and_say_how_many_they_show(jobterm, queue):
    jobterm("wait", *queue(SWEEP.replace("epoch 1", "epoch 1 lr=0.5")))
    async with seated() as seat:
        await seat.press("[")
        await seat.sees("6 of 8", "│ val_loss")


async def test_tags_and_notes(jobterm, queue):
    jobterm("wait", *queue('[[job]]\ncommand = "true"\ntags = ["old"]'))
    async with seated() as seat:
        await seat.press("#", "ctrl+u", *"paper keep", "enter")
        await seat.run("write a note")
        await seat.press(*"figure 2", "enter")
        await seat.settles()
    assert (jobterm.job(1)["tags"], jobterm.job(1)["note"]) == (["paper", "keep"], "figure 2")


async def test_the_resume_form_mends_a_parameter(jobterm, queue):
    [job] = queue('[params]\nbatch = 64\n[[job]]\ncommand = "test {batch} -lt 40"')
    jobterm.reaches(job, "failed")
    async with seated() as seat:
        await seat.run("resume with another")
        await seat.sees_dialog("test {batch} -lt 40", "batch=64")
        await seat.fill("Parameters", "batch=32")
        await seat.sees("$ test 32 -lt 40")
        await seat.press("enter")
        await seat.shows({job: "done"})
