"""What stands in for GitHub, MCP servers, the web, programs and the user."""
