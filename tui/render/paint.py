"""Turns lines of spans into Rich segments, in a theme's colours."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual.theme import Theme as TextualTheme

from jobterm.themes.load import Theme
from jobterm.tui.render.text import Span, safe


class Paint:
    def __init__(self, theme: Theme) -> None:
        self.theme = theme
        self._styles: dict[str, Style] = {}

    def style(self, roles: str) -> Style:
        """Combine roles into a style. Later ones win over earlier ones."""
        if roles not in self._styles:
            words = ("text", "on-background", *roles.split())
            style = Style.combine(self._role(word) for word in words)
            if style.reverse and "on-cursor" in words:
                # Reversed colours would turn the cursor's row into a patchwork.
                style += Style(color="default", dim=False)
            self._styles[roles] = style
        return self._styles[roles]

    def _role(self, word: str) -> Style:
        colors = self.theme.colors
        if word.startswith("on-"):
            color = colors[word[3:]]
            unseen = word == "on-cursor" and color == colors["background"]
            return Style(reverse=True) if unseen else Style(bgcolor=color)
        if word.startswith("series-"):
            return Style(color=self.theme.series[int(word[7:]) % len(self.theme.series)])
        if word in colors:
            return Style(color=colors[word], dim=word == "border" and colors[word] == "default")
        return Style.parse(word)

    def segments(self, line: Iterable[Span], width: int, base: str = "") -> list[Segment]:
        """Paint a line, cut or padded to exactly `width` cells."""
        own = [Segment(safe(text), self.style(f"{base} {roles}")) for text, roles in line if text]
        return Segment.adjust_line_length(own, width, self.style(base))


def textual_theme(theme: Theme) -> TextualTheme:
    """Give the same colours to the stylesheet and Textual's own widgets."""
    colors = {
        role: color if color.startswith("#") else f"ansi_{color}"
        for role, color in theme.colors.items()
    }
    return TextualTheme(
        name=f"jobterm-{theme.name}",
        primary=colors["accent"],
        accent=colors["accent"],
        success=colors["good"],
        warning=colors["warn"],
        error=colors["bad"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
        dark=theme.dark,
        ansi=theme.uses_terminal_colors,
        variables={
            "muted": colors["muted"],
            "cursor": colors["cursor"],
            "ansi-background": "ansi_black",
            "ansi-foreground": "ansi_white",
        },
    )
