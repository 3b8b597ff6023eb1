"""Renderers, one for each format."""
