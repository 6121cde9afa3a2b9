"""Moving between and within panes."""

from functools import partial

from jobterm.tui.action_table import CLUSTER_PANES
from jobterm.tui.app import Console
from jobterm.tui.listing import HISTORY, QUEUE, RUNNING
from jobterm.tui.shell import Refused
from jobterm.tui.widgets.job_table import JobTable
from jobterm.tui.widgets.pane import Pane


def _step(lines: int, pages: int, console: Console) -> None:
    pane = console.desk.active
    pane.step(lines + pages * max(pane.inner_height - 1, 1))
    _moved(console)


def _to_edge(end: bool, console: Console) -> None:
    console.desk.active.go_to_edge(end)
    _moved(console)


def _moved(console: Console) -> None:
    if isinstance(console.desk.active, JobTable):
        console.desk.cursor.moved()
        table = console.desk.cursor.table
        at_end = table.shelf == HISTORY and table.at == len(table.items) - 1
        if at_end and console.desk.scene.more_history:
            console.feed.load_all_history()


def _go(console: Console, pane: Pane) -> None:
    console.desk.activate(pane)
    _moved(console)


def _to_table(shelf: str, console: Console) -> None:
    _go(console, console.desk.tables[shelf])


def _to_cluster(number: int, console: Console) -> None:
    desk = console.desk
    if not desk.clusters:
        raise Refused("No cluster is open. Start the console with: jobterm --remote HOST")
    is_last_key = number == len(CLUSTER_PANES) - 1
    if not (served := desk.clusters[number : None if is_last_key else number + 1]):
        raise Refused("No cluster pane has that key. Each --remote HOST adds its own.")
    at = next((index for index, table in enumerate(served) if table is desk.active), -1)
    _go(console, served[(at + 1) % len(served)])


def _cycle_panes(distance: int, console: Console) -> None:
    desk = console.desk
    empty = [table for table in desk.tables.values() if not table.items]
    empty_panes: list[Pane] = [*empty, *([] if desk.gpus.lines else [desk.gpus])]
    panes = [pane for pane in desk.panes if pane is desk.active or pane not in empty_panes]
    _go(console, panes[(panes.index(console.desk.active) + distance) % len(panes)])


def _cycle_tabs(distance: int, console: Console) -> None:
    desk, inspector = console.desk, console.desk.inspector
    inspector.choose(inspector.tab + distance)
    if desk.active in inspector.panes or desk.zoomed or len(inspector.shown) > 1:
        desk.activate(inspector.pane)


def _cycle_metrics(distance: int, console: Console) -> None:
    console.desk.inspector.plots.next_metric(distance)


down, up = partial(_step, 1, 0), partial(_step, -1, 0)
page_down, page_up = partial(_step, 0, 1), partial(_step, 0, -1)
first, last = partial(_to_edge, False), partial(_to_edge, True)
running_pane = partial(_to_table, RUNNING)
queue_pane = partial(_to_table, QUEUE)
history_pane = partial(_to_table, HISTORY)
first_cluster_pane, second_cluster_pane = partial(_to_cluster, 0), partial(_to_cluster, 1)
third_cluster_pane, fourth_cluster_pane = partial(_to_cluster, 2), partial(_to_cluster, 3)
later_cluster_pane = partial(_to_cluster, 4)
next_pane, previous_pane = partial(_cycle_panes, 1), partial(_cycle_panes, -1)
next_tab, previous_tab = partial(_cycle_tabs, 1), partial(_cycle_tabs, -1)
next_metric, previous_metric = partial(_cycle_metrics, 1), partial(_cycle_metrics, -1)


def gpus_pane(console: Console) -> None:
    _go(console, console.desk.gpus)


def side_pane(console: Console) -> None:
    _go(console, console.desk.inspector.pane)


def zoom(console: Console) -> None:
    console.desk.zoomed = not console.desk.zoomed


def back(console: Console) -> None:
    desk = console.desk
    log = desk.inspector.log
    if log.active and (log.selection or log.searched_for or log.reader.searched is not None):
        log.selection, log.searched_for = None, ""
        log.reader.stop_search()
        log.redraw()
    elif desk.zoomed or not isinstance(desk.active, JobTable):
        desk.zoomed = False
        desk.activate(desk.cursor.table)
    elif desk.cursor.marks:
        desk.cursor.set_marks(desk.cursor.marks, False)
    elif console.feed.filter:
        console.feed.set_filter("")


def log_scale(console: Console) -> None:
    console.desk.inspector.plots.switch_scale()


def whole_traceback(console: Console) -> None:
    inspector = console.desk.inspector
    if inspector.details in inspector.shown:
        inspector.details.switch_traceback()
    else:
        inspector.details.whole_traceback = True
        console.desk.activate(inspector.details)
