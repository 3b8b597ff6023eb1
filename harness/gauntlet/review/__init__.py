"""`harness review`: changes, defects and expected outcomes, one at a time."""
