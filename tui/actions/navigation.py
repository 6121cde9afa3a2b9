"""Moving between and within panes."""

from functools import partial

from jobterm.tui.action_table import CLUSTER_PANES
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.listing import HISTORY, QUEUE, RUNNING
from jobterm.tui.widgets.job_table import JobTable
from jobterm.tui.widgets.pane import Pane


def _step(lines: int, pages: int, console: Console) -> None:
    pane = console.main_screen.active
    pane.step(lines + pages * max(pane.inner_height - 1, 1))
    _moved(console)


def _to_edge(end: bool, console: Console) -> None:
    console.main_screen.active.go_to_edge(end)
    _moved(console)


def _moved(console: Console) -> None:
    if isinstance(console.main_screen.active, JobTable):
        console.cursor.moved()
        table = console.cursor.table
        at_end = table.pane_id == HISTORY and table.at == len(table.items) - 1
        if at_end and console.main_screen.view_model.more_history:
            console.feed.load_all_history()


def _go(console: Console, pane: Pane) -> None:
    console.main_screen.activate(pane)
    _moved(console)


def _to_table(pane_id: str, console: Console) -> None:
    _go(console, console.main_screen.tables[pane_id])


def _to_cluster(number: int, console: Console) -> None:
    screen = console.main_screen
    if not screen.clusters:
        raise Refused("No cluster is open. Start the console with: jobterm --remote HOST")
    is_last_key = number == len(CLUSTER_PANES) - 1
    if not (served := screen.clusters[number : None if is_last_key else number + 1]):
        raise Refused("No cluster pane has that key. Each --remote HOST adds its own.")
    at = next((index for index, table in enumerate(served) if table is screen.active), -1)
    _go(console, served[(at + 1) % len(served)])


def _cycle_panes(distance: int, console: Console) -> None:
    screen = console.main_screen
    empty = [table for table in screen.tables.values() if not table.items]
    empty_panes: list[Pane] = [*empty, *([] if screen.gpus.lines else [screen.gpus])]
    panes = [pane for pane in screen.panes if pane is screen.active or pane not in empty_panes]
    _go(console, panes[(panes.index(console.main_screen.active) + distance) % len(panes)])


def _cycle_tabs(distance: int, console: Console) -> None:
    screen, inspector = console.main_screen, console.inspector
    inspector.choose(inspector.tab + distance)
    if screen.active in inspector.panes or screen.zoomed or len(inspector.shown) > 1:
        screen.activate(inspector.pane)


def _cycle_metrics(distance: int, console: Console) -> None:
    console.inspector.plots.next_metric(distance)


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
    _go(console, console.main_screen.gpus)


def side_pane(console: Console) -> None:
    _go(console, console.inspector.pane)


def zoom(console: Console) -> None:
    console.main_screen.zoomed = not console.main_screen.zoomed


def back(console: Console) -> None:
    screen = console.main_screen
    log = screen.inspector.log
    if log.active and (log.selection or log.searched_for or log.reader.searched is not None):
        log.selection, log.searched_for = None, ""
        log.reader.stop_search()
        log.redraw()
    elif screen.zoomed or not isinstance(screen.active, JobTable):
        screen.zoomed = False
        screen.activate(screen.cursor.table)
    elif screen.cursor.marks:
        screen.cursor.set_marks(screen.cursor.marks, False)
    elif console.feed.filter:
        console.feed.set_filter("")


def log_scale(console: Console) -> None:
    console.inspector.plots.switch_scale()


def whole_traceback(console: Console) -> None:
    inspector = console.inspector
    if inspector.details in inspector.shown:
        inspector.details.switch_traceback()
    else:
        inspector.details.whole_traceback = True
        console.main_screen.activate(inspector.details)
