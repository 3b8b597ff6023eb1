"""`harness import`: makes cases of the evals that a toolkit has for other tools."""
