"""The `copydetect` command, and the lifecycle's part of it."""
