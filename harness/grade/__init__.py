"""Grades a toolkit: what is untested, what a model makes of it, and what to improve next."""
