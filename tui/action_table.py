"""Every action of the console, once. Keys, footer, help, palette and docs all come from here."""

from typing import NamedTuple

WAITING = frozenset({"queued", "held"})
STARTED = frozenset({"running", "paused"})
LIVE = WAITING | STARTED
UNSUCCESSFUL = frozenset({"failed", "cancelled", "lost"})
ENDED = UNSUCCESSFUL | {"done", "skipped"}
ANY = LIVE | ENDED
STALLED = "stalled"
"""Held by its scheduler, or behind a failure."""

SCOPES = {
    "log": "In the log",
    "plots": "In the plots",
    "list": "In a list of jobs",
    "job": "On the marked jobs, or the one under the cursor",
    "move": "Moving around",
    "console": "Anywhere",
}
"""Most specific first: of two scopes that a pane has, the earlier one gets a shared key."""


class Action(NamedTuple):
    name: str
    """Its id under `[keys]`, and its function in `verbs/MODULE.py`."""
    keys: tuple[str, ...]
    help: str
    hint: str = ""
    """Its word in the footer, if it earns a place there."""
    states: frozenset[str] = frozenset()
    """If not empty, it needs a job in one of these states."""
    refusal: str = ""
    """Why it does not apply to jobs in other states."""
    scope: str = ""
    module: str = ""


def _group(scope: str, module: str, *actions: Action) -> list[Action]:
    return [action._replace(scope=scope, module=module) for action in actions]


_MOVED = "only waiting jobs have a place in the queue"

# fmt: off
ACTIONS = (
    *_group(
        "log", "log",
        Action("search", ("/",), "Search the log, backwards from here", "search"),
        Action("next_match", ("n",), "Next match, further back"),
        Action("previous_match", ("N",), "Previous match, further on"),
        Action("first_error", ("E",), "Jump to the first error", "first error"),
        Action("follow", ("f",), "Follow the end of the log, or stop", "follow"),
        Action("wrap", ("w",), "Wrap long lines, or cut them", "wrap"),
        Action("select", ("v",), "Select lines to copy", "select"),
        Action("scroll_left", ("left",), "Scroll left"),
        Action("scroll_right", ("right",), "Scroll right"),
    ),
    *_group(
        "plots", "view",
        Action("next_metric", ("right",), "Plot the next metric", "next metric"),
        Action("previous_metric", ("left",), "Plot the previous metric"),
        Action("log_scale", ("L",), "Switch between linear and log scale", "log scale"),
    ),
    *_group(
        "list", "lists",
        Action("open_row", ("enter",), "Fold or unfold a group; open a job's details"),
        Action("fold", ("left",), "Fold this group"),
        Action("unfold", ("right",), "Unfold this group"),
        Action("mark", ("space",), "Mark or unmark, and move down", "mark"),
        Action("mark_all", ("ctrl+a",), "Mark every job in this pane, or none"),
        Action("sort", ("S",), "Sort History or a cluster pane"),
    ),
    *_group(
        "job", "control",
        Action("cancel", ("x",), "Cancel", "cancel", LIVE, "there is nothing left to cancel"),
        Action("hold", ("h",), "Hold or release", "hold", WAITING, "only waiting jobs can be held"),
        Action("pause", ("p",), "Pause or unpause; it keeps its GPU", "", STARTED,
               "only running jobs can be paused"),
        Action("signal", (), "Send a signal", "", STARTED, "only running jobs take signals"),
    ),
    *_group(
        "job", "again",
        Action("resume", ("r",), "Resume, from its checkpoint if it has one", "resume",
               ENDED | {STALLED}, "only ended jobs can be resumed"),
        Action("start_from", ("s",), "Start the batch from this step", "start from", ANY),
    ),
    *_group(
        "job", "order",
        Action("move_down", ("J",), "Move down the queue", "down", WAITING, _MOVED),
        Action("move_up", ("K",), "Move up the queue", "up", WAITING, _MOVED),
        Action("move_top", ("T",), "Move to the top of the queue", "", WAITING, _MOVED),
        Action("move_bottom", ("B",), "Move to the bottom of the queue", "", WAITING, _MOVED),
    ),
    *_group(
        "job", "editing",
        Action("edit", ("e",), "Edit a waiting job", "edit", WAITING,
               "only waiting jobs can be edited"),
        Action("resume_with", (), "Resume with other resources, or afresh", "",
               UNSUCCESSFUL | {STALLED}, "only unsuccessful jobs can be resumed"),
    ),
    *_group(
        "job", "launching",
        Action("clone", ("c",), "Clone into the launch form", "", ANY),
    ),
    *_group(
        "job", "remote",
        Action("send", ("m",), "Send to another machine", "", WAITING,
               "only waiting jobs can be sent"),
        Action("pull", ("P",), "Pull run folders and outputs from the remote", "", ANY),
    ),
    *_group(
        "job", "log",
        Action("full_log", ("l",), "Show the log on the whole screen", "log", ANY),
        Action("switch_log", ("a",), "Show another attempt, rank, stderr or watched file", "", ANY),
    ),
    *_group(
        "job", "copy",
        Action("copy", ("y",), "Copy the id, command, log path or selected log text", "", ANY),
    ),
    *_group(
        "job", "view",
        Action("whole_traceback", ("t",), "Show the whole traceback, or your own frames", "", ANY),
    ),
    *_group(
        "move", "view",
        Action("down", ("j", "down"), "Down"),
        Action("up", ("k", "up"), "Up"),
        Action("page_down", ("pagedown", "ctrl+d"), "A page down"),
        Action("page_up", ("pageup", "ctrl+u"), "A page up"),
        Action("first", ("g", "home"), "To the start"),
        Action("last", ("G", "end"), "To the end"),
        Action("gpus_pane", ("1",), "Go to GPUs"),
        Action("running_pane", ("2",), "Go to Running"),
        Action("queue_pane", ("3",), "Go to Queue"),
        Action("first_cluster_pane", ("4",), "Go to the first cluster pane"),
        Action("next_cluster_pane", ("5",), "Go to the second cluster pane; again for later ones"),
        Action("history_pane", ("6",), "Go to History"),
        Action("side_pane", ("0",), "Go to Log, Details or Plots"),
        Action("next_pane", ("tab",), "Next pane"),
        Action("previous_pane", ("shift+tab",), "Previous pane"),
        Action("next_tab", ("]",), "Next of Log, Details and Plots"),
        Action("previous_tab", ("[",), "Previous of Log, Details and Plots"),
        Action("zoom", ("z",), "Zoom this pane to the whole screen, or back"),
        Action("back", ("escape",), "Back: drop the selection, zoom, marks or filter"),
    ),
    *_group(
        "console", "launching",
        Action("new", ("n",), "New job", "new"),
        Action("open_file", ("o",), "Open a queue file, sbatch script or submit file", "open"),
    ),
    *_group(
        "console", "control",
        Action("drain", ("H",), "Hold this machine's whole queue, or let it go on"),
    ),
    *_group(
        "console", "menus",
        Action("undo", ("u",), "Undo the last move, hold, pause, edit or send", "undo"),
        Action("filter", ("/",), "Filter the jobs", "filter"),
        Action("palette", (":", "ctrl+p"), "Find any action by name"),
        Action("command_log", ("@",), "Show the commands that jobterm ran, and its messages"),
        Action("refresh", ("R",), "Refresh now; log in again where that is needed"),
        Action("theme", ("ctrl+t",), "Pick a theme"),
        Action("help", ("?",), "Show the keys of this pane"),
        Action("quit", ("q", "ctrl+c"), "Quit; jobs go on"),
    ),
)
# fmt: on

BY_NAME = {action.name: action for action in ACTIONS}
