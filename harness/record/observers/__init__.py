"""Compare a world before and after a run."""
