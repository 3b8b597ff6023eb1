"""Stand-ins for what lies beyond the repository: the user, programs, GitHub, MCP servers and the web."""
