"""`harness fix`: diagnosis, and repair in a copy."""
