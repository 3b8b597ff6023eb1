"""Plays committed tapes through the real runtime again."""
