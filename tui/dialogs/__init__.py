"""Dialogs. None is imported before the first frame."""
