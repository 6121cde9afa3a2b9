"""Opening the cluster at a glance."""

from jobterm.core.job import HERE
from jobterm.tui.app import Console
from jobterm.tui.screens.cluster import ClusterScreen


def cluster(console: Console) -> object:
    """Show the site of the job under the cursor first, then the others on screen."""
    shown = [info.site for info in console.main_screen.view_model.sites]
    first = [row.site] if (row := console.cursor.row) and row.site != HERE else []
    return console.push_screen(
        ClusterScreen(console.context, [*dict.fromkeys([*first, *shown, HERE])])
    )
