"""Errors that a front shows as one message, with no traceback."""

from collections.abc import Iterable


class JobtermError(Exception):
    exit_code = 1


class BadInput(JobtermError):
    """The user's file, flag or job reference is wrong. Nothing was changed."""

    exit_code = 2


class ActionFailed(JobtermError):
    """The request made sense, but could not be carried out."""


class JobFailed(JobtermError):
    """A function's job gave no value, and no exception of the function's own can tell why."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Make a sentence to append to an error, or nothing if no known word is near."""
    from difflib import get_close_matches

    bare = {each.lstrip("-"): each for each in known}  # dashes make any two flags look alike
    nearest = get_close_matches(word[:100].lower().lstrip("-"), bare, n=1, cutoff=0.6)
    return f" Did you mean '{bare[nearest[0]]}'?" if nearest else ""
