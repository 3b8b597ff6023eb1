"""Measures the figures of docs/performance.md. Run it on an idle machine."""
