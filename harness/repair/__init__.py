"""Retests, reviews and repairs defects."""
