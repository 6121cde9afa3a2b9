from pathlib import Path

from jobterm.core.store.table import Table
from jobterm.runner.housekeeping import Housekeeping
from jobterm.runner.wakeup import Wakeup


def test_a_mended_job_is_news_even_if_the_table_came_upon_it_first(jobterm, context):
    jobterm.sh("true", "--hold")
    jobterm.sh("true", "--after", 1)
    file = Path(context.store.layout.job_file(range(1, 2), 1))
    whole, table = file.read_bytes(), Table(context.store)
    file.write_bytes(whole[:40])
    table.refresh()
    housekeeping = Housekeeping(context, table, Wakeup())
    assert housekeeping.recheck_damaged() == set()

    file.write_bytes(whole)
    table.retire([])  # which loads what job 2 waits for
    assert not table.damaged
    assert housekeeping.recheck_damaged() == {1}
    assert housekeeping.recheck_damaged() == set()
