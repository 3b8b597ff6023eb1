"""Layers 1 and 2: what works only on its author's machine."""
