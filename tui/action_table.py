"""Every action of the console, once. Keys, footer, help, palette and docs all come from here."""

from collections.abc import Collection
from typing import NamedTuple

from jobterm.core.job import ACTIVE, ENDED, LIVE, STATES, UNSUCCESSFUL, WAITING

STALLED = "stalled"
"""Counts as one more state of a job that its scheduler holds, or that is behind a failure."""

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
    """Its id under `[keys]`, and its function in `actions/MODULE.py`."""
    keys: tuple[str, ...]
    help: str
    hint: str = ""
    """Its word in the footer, if it earns a place there."""
    states: tuple[str, ...] = ()
    """If not empty, it needs a job in one of these states."""
    refusal: str = ""
    """Why it does not apply to jobs in other states."""
    scope: str = ""
    module: str = ""

    def applies_to(self, states: Collection[str]) -> bool:
        return not self.states or any(state in states for state in self.states)

    @property
    def changes_jobs(self) -> bool:
        return self.module in ("control", "order", "resume", "edit", "remote")


def _group(scope: str, module: str, *actions: Action) -> list[Action]:
    return [action._replace(scope=scope, module=module) for action in actions]


_MOVED = "only waiting jobs have a place in the queue"

# fmt: off
ACTIONS = (
    *_group(
        "log", "log",
        Action("search", ("/",), "Search the log, backwards from here", "search"),
        Action("next_match", ("n",), "Next match, further back", "match"),
        Action("previous_match", ("N",), "Previous match, further on"),
        Action("first_error", ("E",), "Jump to the first error", "first error"),
        Action("follow", ("f",), "Follow the end of the log, or stop", "follow"),
        Action("wrap", ("w",), "Wrap long lines, or cut them", "wrap"),
        Action("select", ("v",), "Select lines to copy", "select"),
        Action("scroll_left", ("left",), "Scroll left"),
        Action("scroll_right", ("right",), "Scroll right"),
    ),
    *_group(
        "plots", "navigation",
        Action("next_metric", ("right",), "Plot the next metric"),
        Action("previous_metric", ("left",), "Plot the previous metric", "metric"),
        Action("log_scale", ("L",), "Switch between linear and log scale", "log scale"),
    ),
    *_group(
        "list", "lists",
        Action("open_row", ("enter",), "Fold or unfold a group; open a job's details", "expand"),
        Action("fold", ("left",), "Fold this group"),
        Action("unfold", ("right",), "Unfold this group"),
        Action("mark", ("space",), "Mark or unmark, and move down", "mark"),
        Action("mark_all", ("ctrl+a",), "Mark every job in this pane, or none"),
        Action("sort", ("S",), "Sort History or a cluster pane", "sort"),
    ),
    *_group(
        "job", "control",
        Action("cancel", ("x",), "Cancel", "cancel", LIVE, "there is nothing left to cancel"),
        Action("hold", ("h",), "Hold or release", "hold", WAITING, "only waiting jobs can be held"),
        Action("pause", ("p",), "Pause or unpause; it keeps its GPU", "pause", ACTIVE,
               "only running jobs can be paused"),
        Action("signal", (), "Send a signal", "", ACTIVE, "only running jobs take signals"),
    ),
    *_group(
        "job", "resume",
        Action("resume", ("r",), "Resume, from its checkpoint if it has one", "resume",
               (*ENDED, STALLED), "only ended jobs can be resumed"),
        Action("rerun", (), "Run again afresh, although done", "", ENDED,
               "only ended jobs can be run again"),
        Action("start_from", ("s",), "Start the batch from this step", "start from", STATES),
    ),
    *_group(
        "job", "order",
        Action("move_down", ("J",), "Move down the queue", "move", WAITING, _MOVED),
        Action("move_up", ("K",), "Move up the queue", "", WAITING, _MOVED),
        Action("move_top", ("T",), "Move to the top of the queue", "", WAITING, _MOVED),
        Action("move_bottom", ("B",), "Move to the bottom of the queue", "", WAITING, _MOVED),
    ),
    *_group(
        "job", "edit",
        Action("edit", ("e",), "Edit a waiting job", "edit", WAITING,
               "only waiting jobs can be edited"),
    ),
    *_group(
        "job", "resume",
        Action("resume_with", (), "Resume with another command, parameters or resources", "",
               (*UNSUCCESSFUL, STALLED), "only unsuccessful jobs can be resumed"),
    ),
    *_group(
        "job", "launch",
        Action("clone", ("c",), "Clone into the launch form", "clone", STATES),
    ),
    *_group(
        "job", "remote",
        Action("send", ("m",), "Send to another machine; a running job saves first", "send",
               (*WAITING, "running"), "only waiting and running jobs can be sent"),
        Action("pull", ("P",), "Pull run folders and outputs from the remote", "", STATES),
        Action("pull_all", (), "Pull all that it wrote, named in outputs or not", "", STATES),
    ),
    *_group(
        "job", "log",
        Action("full_log", ("l",), "Show the log on the whole screen", "log", STATES),
        Action("switch_log", ("a",), "Show another attempt, rank, stderr or watched file",
               "other logs", STATES),
    ),
    *_group(
        "job", "results",
        Action("results", ("b",), "Find the best of this sweep, the marks or the filter",
               "best", STATES),
        Action("diff", ("D",), "Show what differs between two jobs", "", STATES),
        Action("tag", ("#",), "Change its tags", "", STATES),
        Action("note", (), "Write a note on it", "", STATES),
    ),
    *_group(
        "job", "inside",
        Action("shell", ("!",), "Open a shell in it; for an ended job, in its folder", "shell",
               ("running", *ENDED), "only running and ended jobs can be entered"),
        Action("forward", ("F",), "Open its Jupyter or TensorBoard here, or close that", "",
               ("running",), "only running jobs have a server"),
    ),
    *_group(
        "job", "copy",
        Action("copy", ("y",), "Copy the id, command, log path or selected log text", "copy",
               STATES),
    ),
    *_group(
        "job", "navigation",
        Action("whole_traceback", ("t",), "Show the whole traceback, or your own frames", "",
               STATES),
    ),
    *_group(
        "move", "navigation",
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
        Action("second_cluster_pane", ("5",), "Go to the second cluster pane"),
        Action("history_pane", ("6",), "Go to History"),
        Action("third_cluster_pane", ("7",), "Go to the third cluster pane"),
        Action("fourth_cluster_pane", ("8",), "Go to the fourth cluster pane"),
        Action("later_cluster_pane", ("9",), "Go to the fifth cluster pane; again for later ones"),
        Action("side_pane", ("0",), "Go to Log, Details or Plots"),
        Action("next_pane", ("tab",), "Next pane"),
        Action("previous_pane", ("shift+tab",), "Previous pane"),
        Action("next_tab", ("]",), "Next of Log, Details and Plots", "next tab"),
        Action("previous_tab", ("[",), "Previous of Log, Details and Plots"),
        Action("zoom", ("z",), "Zoom this pane to the whole screen, or back", "zoom"),
        Action("back", ("escape",), "Back: drop the selection, zoom, marks or filter"),
    ),
    *_group(
        "console", "launch",
        Action("new", ("n",), "New job", "new"),
        Action("open_file", ("o",), "Open a queue file, sbatch script or submit file", "open file"),
    ),
    *_group(
        "console", "inside",
        Action("new_shell", (), "Open a shell in a new interactive job"),
    ),
    *_group(
        "console", "cluster",
        Action("cluster", ("C",), "Show the cluster: what is free, limits, and who uses it",
               "cluster"),
    ),
    *_group(
        "console", "adopt",
        Action("adopt", ("A",), "Adopt what another machine launched", "adopt"),
    ),
    *_group(
        "console", "control",
        Action("drain", ("H",), "Hold this machine's whole queue, or let it go on"),
    ),
    *_group(
        "console", "menus",
        Action("undo", ("u",), "Undo the last move, hold, pause, edit or send", "undo"),
        Action("filter", ("/",), "Filter the jobs", "filter"),
        Action("palette", (":", "ctrl+p"), "Find any action by name", "actions"),
        Action("command_log", ("@",), "Show the commands that jobterm ran, and its messages"),
        Action("refresh", ("R",), "Refresh now; log in again where that is needed"),
        Action("theme", ("ctrl+t",), "Pick a theme"),
        Action("help", ("?",), "Show the keys of this pane"),
        Action("quit", ("q", "ctrl+c"), "Quit; jobs go on"),
    ),
)
# fmt: on

BY_NAME = {action.name: action for action in ACTIONS}
CLUSTER_PANES = tuple(name for name in BY_NAME if name.endswith("_cluster_pane"))
"""The action that goes to each cluster pane in turn. The last also serves all later panes."""
