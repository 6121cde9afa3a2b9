from pathlib import Path

from jobterm.core.store.table import Table
from jobterm.runner.housekeeping import Chores
from jobterm.runner.wakeup import Alarm


def test_a_mended_job_is_news_even_if_the_table_came_upon_it_first(jobterm, context):
    jobterm.sh("true", "--hold")
    jobterm.sh("true", "--after", 1)
    file = Path(context.store.layout.job_file(range(1, 2), 1))
    whole, table = file.read_bytes(), Table(context.store)
    file.write_bytes(whole[:40])
    table.refresh()
    chores = Chores(context, table, Alarm())
    assert chores.recheck_damaged() == set()

    file.write_bytes(whole)
    table.retire([])  # which loads what job 2 waits for
    assert not table.damaged
    assert chores.recheck_damaged() == {1}
    assert chores.recheck_damaged() == set()
