"""Text that passes between a user and a scheduler."""


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def one_line(text: str) -> str:
    """Short enough for a job's name, a comment or a reason."""
    return printable(text)[:500]
