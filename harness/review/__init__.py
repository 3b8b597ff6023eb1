"""Asks a maintainer about changes, defects and expected outcomes, and says whether the toolkit is ready."""
