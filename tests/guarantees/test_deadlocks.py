"""An edit of `after` cannot leave jobs waiting for each other, nor a long chain break a command."""

TWO_STEPS = """
    [[job]]
    command = "echo {id} >> order"
    [[job]]
    command = "echo {id} >> order"
"""


def test_a_step_that_needs_a_later_one_through_another_batch_gives_up_its_turn(jobterm):
    first, second = jobterm.launch(TWO_STEPS, "--hold")
    between = jobterm.sh("echo {id} >> order", "--after", second)
    jobterm("edit", first, "--after", between)
    jobterm("release", first, second)
    jobterm("wait", "--timeout", "60s", first)
    assert jobterm.read("order").split() == [str(second), str(between), str(first)]


def test_a_circle_through_a_sequence_or_a_cancelled_job_is_refused(jobterm):
    root = jobterm.sh("true", "--hold")
    first, second = jobterm.launch(TWO_STEPS, "--hold")
    jobterm("edit", first, "--after", root)
    assert "wait for itself" in jobterm("edit", root, "--after", second, code=2).stderr
    jobterm("cancel", first, second)
    assert "wait for itself" in jobterm("edit", root, "--after", first, code=2).stderr


def test_wait_sees_through_a_long_chain_behind_a_held_job(jobterm):
    steps = (f'[[job]]\nname = "s{n}"\nafter = "s{n + 1}"\n' for n in range(1500))
    last = '[[job]]\nname = "s1500"\n'
    ids = jobterm.launch(f'order = "any"\ndefaults.command = "x"\n{"".join(steps)}{last}', "--hold")
    jobterm("wait", "--timeout", "1s", ids[0], code=124)


def test_two_sequences_that_a_move_has_crossed_both_go_on(jobterm):
    a, b = jobterm.launch(TWO_STEPS, "--hold")
    c, d = jobterm.launch(TWO_STEPS, "--hold", name="other.toml")
    jobterm("edit", d, "--after", b)
    jobterm("edit", a, "--after", c)
    jobterm("move", d, "--top")
    jobterm("release", a, b, c, d)
    jobterm("wait", "--timeout", "60s", a, b, c, d)
    order = list(map(int, jobterm.read("order").split()))
    assert order.index(b) < order.index(d) and order.index(c) < order.index(a)
