"""The stand-in GitHub."""
