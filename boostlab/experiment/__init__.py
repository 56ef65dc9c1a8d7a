"""From settings to a finished run, with no user interface."""
