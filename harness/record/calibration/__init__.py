"""Shows that the harness can fail, under a toolkit's own classes and config."""
