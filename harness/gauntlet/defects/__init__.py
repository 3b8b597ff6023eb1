"""The defect log."""
