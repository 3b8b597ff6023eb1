"""Manifests, settings, hooks, MCP servers, permission rules and `!` lines: what only the runtime reads."""
