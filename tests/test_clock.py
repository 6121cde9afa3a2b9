import time
from datetime import datetime

import pytest

from jobterm.core import clock as products_clock


def test_a_move_reaches_code_in_this_process_and_a_jump_spares_the_monotonic_clock(clock):
    clock.advance(3600)
    clock.jump(-600)
    assert products_clock.now() - time.time() == pytest.approx(3000, abs=100)
    assert products_clock.monotonic() - time.monotonic() == pytest.approx(3600, abs=100)


@pytest.mark.parametrize("forked", [True, False])
def test_a_move_reaches_commands_and_the_runner(jobterm, clock, forked):
    jobterm.may_fork = forked
    clock.advance(86400)
    before = int(clock.now())
    job = jobterm.job(*jobterm.ids("run", "--wait", "--", "true"))
    for field in ("created", "started"):
        assert before <= datetime.fromisoformat(job[field]).timestamp() <= clock.now() + 1
