"""The least Textual app that shows a word."""

from textual.app import App
from textual.widgets import Static


class Empty(App):
    def compose(self):
        yield Static("Ready")


Empty().run()
