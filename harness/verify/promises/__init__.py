"""Holds a run's timeline against the promises of its class and its case."""
