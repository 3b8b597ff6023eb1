"""Finds and parses skills, agents, config and cases."""
