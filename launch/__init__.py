"""One script per command: flags in, data and library wired together."""
