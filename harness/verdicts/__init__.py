"""Holds snapshots against the contracts of today."""
