"""The console's theme files, their loader and the dialogs' stylesheet."""
