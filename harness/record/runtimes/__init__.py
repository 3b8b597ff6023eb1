"""Drives Claude Code, and knows its tools and its wire format."""
