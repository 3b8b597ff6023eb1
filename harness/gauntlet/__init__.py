"""Puts skills under pressure, reviews what broke, and repairs it. The three share one log of defects."""
