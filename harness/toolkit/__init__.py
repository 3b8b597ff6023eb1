"""Finds and parses skills, agents, hooks and manifests, and what they refer to."""
