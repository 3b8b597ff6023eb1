"""`harness review`: changed snapshots and open defects, one at a time."""
