"""Asks a model about a skill or agent, and keeps its answers. Only `client` and `command` need the extra."""
