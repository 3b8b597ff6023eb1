"""Asks a model about a skill or agent, and keeps its answers."""
