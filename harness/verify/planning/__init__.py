"""Decides what to record, and what a new recording replaces. Needs no recording library."""
