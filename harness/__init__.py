"""A verification harness for Claude Code skills and agents."""
