"""Holds recorded runs against the contracts of today."""
