"""Turns the model into lines of styled text. Nothing here is a widget."""
