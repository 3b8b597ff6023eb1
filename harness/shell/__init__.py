"""The one reader of shell text, and which commands act."""
