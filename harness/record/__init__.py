"""Runs skills in throwaway worlds. Needs the `record` extra."""
