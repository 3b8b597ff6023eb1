"""The rules that a toolkit sets for itself, under `house_rules` in harness.yaml."""
